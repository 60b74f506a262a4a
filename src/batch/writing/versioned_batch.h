#pragma once

#include "batch/writing/source.h"
#include "ledger/positions/files.h"

namespace elek {

// A batch that is one version of something with a name, such as a file. The position is kept for each name.
class VersionedBatch : public PendingBatch {
 public:
  // `position` is where the name stood when the source was surveyed.
  VersionedBatch(Destination to, std::string name, ledger::FilePosition position);

  bool claim(LedgerPort& ledger) override;
  void advance(LedgerPort& ledger, const Merged& merged) override;

  std::string stamp;            // by which the source will know this version without reading it
  bool is_given_again = false;  // for a release, which must still find it stopped

 protected:
  // Whether the version with `entry.digest` is in the table already.
  [[nodiscard]] bool is_settled() const {
    return entry.digest == position.settled_digest && !position.partly_written;
  }

  Destination to;
  ledger::FilePosition position;  // as of the last claim
};

}  // namespace elek
