#pragma once

#include "batch/apply/merged.h"
#include "batch/history/history_writer.h"
#include "batch/undo/mended_file.h"
#include "ledger/past/journal.h"

namespace elek {

// Keeps what outlasts one merge: its step in the journal, and the table's history.
class MergeRecorder {
 public:
  // `step` need only say how the batch is merged.
  MergeRecorder(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
                const MergeScope& scope, ledger::JournalStep step, const Resources& resources);

  [[nodiscard]] bool needs_removed_rows() const { return journal_.has_value(); }
  void record(const Planner::Block& block, const MergePlan& plan);
  // The batch has this key in a line that is not merged.
  void record_presence(std::string_view key);
  // What became of stored rows that the batch lacks.
  void record_absence(std::span<const Change> changes);
  // It may change the table further, and the counts.
  void finish(Merged& merged);

 private:
  [[nodiscard]] bool is_replaceable(const Planner::Block& block, const StoredRow& stored) const;
  [[nodiscard]] Micros arrival_of(std::int64_t line) const {
    return scope_.arrival_of ? scope_.arrival_of(line) : batch_.arrival;
  }
  void log_key(std::span<const Record> records, std::span<const Fate> fates,
               const std::optional<StoredRow>& before, std::string_view after);

  const LoadedTable& table_;
  const ledger::Batch& batch_;
  const MergeScope& scope_;
  std::optional<ledger::JournalWriter> journal_;
  std::optional<MendedFile> mended_;
  std::optional<HistoryWriter> history_;
  JournalEntry entry_;  // kept for its memory
};

}  // namespace elek
