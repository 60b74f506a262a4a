#pragma once

#include "batch/apply/merged.h"
#include "batch/undo/timelines.h"

namespace elek {

// Under `replace: file`, a key that a file's new version gives up goes back to what the other files say of
// it.
class MendedFile {
 public:
  MendedFile(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
             const Resources& resources)
      : transaction_(transaction), table_(table), batch_(batch), timelines_(resources) {}

  void reconsider(std::string_view key) { timelines_.want(key); }
  // Once the merge is in the journal. Without one, nothing is known.
  void restore(ledger::JournalWriter* journal, Merged& merged);

 private:
  Transaction& transaction_;
  const LoadedTable& table_;
  const ledger::Batch& batch_;
  Timelines timelines_;
};

}  // namespace elek
