#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <utility>
#include "batch/writing/source.h"
#include "feeds/files/pending.h"
#include "results/signs.h"

namespace elek {

// Known bytes under a new name, whose old name is gone, are a file that was moved. It keeps its batches, with
// their place in the order, their state and all decisions.
class Moves {
 public:
  // For one pass, which has so many files with new names.
  Moves(Destination to, const FileSettings& files, std::ptrdiff_t new_names)
      : to_(to), files_(files), new_names_(new_names) {}

  // For a file with a new name. The move is then noted, for `record`.
  bool is_a_move(const PendingFile& pending, const std::string& digest);
  // The same for a compressed file that the ledger knows by all its bytes, as format 3 did, or that has the
  // name of another but for the ending of its compression.
  bool is_a_compressed_move(const PendingFile& pending, const File& file);
  // After a file has turned out to be no move: its objection, if it is the twin of one that was withdrawn.
  std::optional<Surprise> take_surprise() { return std::exchange(surprise_, std::nullopt); }
  // Looks for each stopped file that is gone. Returns whether it has recorded any.
  bool follow_stopped(std::span<const PendingFile> pending);
  void record();

 private:
  struct Move {
    ledger::Batch from;
    SourceFile to;
  };
  std::vector<ledger::Batch> last_versions_with(const std::string& digest);
  [[nodiscard]] bool is_gone(const std::string& name) const;
  [[nodiscard]] bool is_the_same_delivery(const ledger::Batch& known, const SourceFile& file) const;

  Destination to_;
  const FileSettings& files_;
  std::ptrdiff_t new_names_;
  std::optional<Surprise> surprise_;
  std::optional<std::set<std::string>> digests_;  // all, where asking for each would take longer
  std::map<std::int64_t, Move> moves_;            // by file
};

}  // namespace elek
