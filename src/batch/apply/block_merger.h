#pragma once

#include "batch/apply/change_writer.h"
#include "batch/apply/merge_recorder.h"
#include "batch/apply/merged.h"
#include "batch/apply/stored_rules.h"
#include "ledger/claims.h"
#include "ledger/quarantine.h"
#include "ledger/tombstone_log.h"
#include "merge/planner.h"

namespace elek {

// Takes a block of one batch's records into the table: looks up their keys, has the planner decide, and hands
// its changes to the appliers. The next block sees what this one wrote.
class BlockMerger {
 public:
  struct Parts {
    Transaction& transaction;
    const LoadedTable& table;
    const ledger::Batch& batch;
    const MergeScope& scope;
    StoredRules& rules;
    MergeRecorder& recorder;
    Merged& merged;
    std::function<void(const MergePlan::Rejection&)> reject;
  };
  BlockMerger(Parts parts, Planner::Batch planned);

  // The first record may follow other lines with its key.
  void merge(std::span<const Record> records, bool starts_a_key);
  // Deletes stored rows that the batch no longer has.
  void remove(std::span<const std::string_view> keys);
  // Writes what the appliers have kept back.
  void finish() { writer_.finish(parts_.scope.group); }

  [[nodiscard]] std::size_t block_bytes() { return writer_.rows().block_bytes(); }

 private:
  void look_up(std::span<const Record> records);
  void read_origins();

  Parts parts_;
  const LoadedTable& table_ = parts_.table;
  Planner planner_;
  ChangeWriter writer_{parts_.transaction, table_};
  std::optional<ledger::Claims> claims_;
  ledger::TombstoneLog tombstones_{parts_.transaction, parts_.batch};
  std::unordered_map<std::int64_t, Planner::Origin> origins_;

  // Of the block at hand, and kept only for their memory.
  std::vector<std::string_view> keys_;
  std::vector<Planner::Key> found_;
  Arena stored_bytes_;
  MergePlan plan_;
};

}  // namespace elek
