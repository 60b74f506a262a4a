// Writes one batch, exactly once, for `run`, `release`, `replay` and each retry:
//
// 1. It has been read and judged with no lock held.
// 2. Its rows, rejects, counts and position are then written in one transaction, which shuts out
//    other writers and first verifies that the position is still the one that step 1 started from.
// 3. The fates must add up to the rows read, and the source must not have changed, or nothing commits.
// 4. A held batch rolls all of that back, and records only itself, by the same rules.
// 5. A halted batch commits up to its first bad row, and a later try starts at that row.
// 6. Batches may share the transaction of step 2 only if none of them is held or halted.
#pragma once

#include "batch/group/commit_group.h"
#include "batch/judging/staged_batch.h"
#include "batch/profile/inspection.h"
#include "batch/writing/source.h"

namespace elek {

// A person's word on a stopped batch.
struct Release {
  std::string why;
  bool to_quarantine = false;
  Hold hold{};  // that it answers
};

class BatchWriter {
 public:
  // `release` is null unless a person has given one.
  BatchWriter(Destination to, PendingBatch& batch, const Release* release = nullptr);

  // Step 1. False if there is nothing to write. The judge must outlive the write.
  bool read(const BatchJudge& judge);
  [[nodiscard]] const Judgement& judgement() const { return judgement_; }
  // For a batch that will wait beside many others. Returns the bytes that it still holds.
  std::size_t shrink() {
    staged_->shrink();
    observations_.shrink();
    return staged_->size();
  }

  // The other steps. Nothing if the position has moved, or the source has changed.
  std::optional<BatchOutcome> write();
  // Through a gate that the caller finishes and commits, and against a profile that it keeps, if any. Nothing
  // if the batch does not simply go in; the transaction is then of no more use.
  std::optional<BatchOutcome> write_within(Gate& gate, Profile* profile = nullptr);
  // The same, as the next member of a group.
  std::optional<BatchOutcome> write_within(CommitGroup& group);
  // As the new reading of a batch that has been withdrawn. It is written even if it would be held, and the
  // result then says why.
  BatchOutcome write_reloaded(const ledger::Batch& earlier);
  CommitGroup::Member as_member() { return {&entry_, &staged_->sorter()}; }

 private:
  bool read_with(const BatchJudge& judge);
  std::optional<BatchOutcome> write_once();
  bool claim(Transaction& transaction);
  std::optional<BatchOutcome> write_up_to(std::int64_t last_line);
  std::optional<BatchOutcome> hold(Hold hold);
  // Whether it took a value as written that has two readings from this sender.
  bool needs_doubts(const Profile& profile);
  std::optional<Hold> hold_before_merging(LedgerPort& ledger, Profile* profile);
  std::optional<Hold> hold_after_merging(Gate& gate, Profile* profile, const Merged& merged);
  Merged merge(Gate& gate, MergeScope scope, const Profile* profile);
  // `counts` are those of the batch's rows that this write does not touch.
  BatchOutcome record(Gate& gate, Merged merged, std::int64_t last_line, Counts counts);
  // False if the source has changed.
  bool seal(LedgerPort& ledger, BatchOutcome& outcome);
  std::optional<BatchOutcome> commit(Transaction& transaction, BatchOutcome outcome);
  [[nodiscard]] bool halts() const;
  // Of a batch that its judge holds.
  [[nodiscard]] bool may_have_more_to_tell() const;
  [[nodiscard]] bool is_retry() const { return MergeScope{batch_.rows}.is_retry(); }

  Destination to_;
  const TableSettings& settings_ = to_.table.settings;
  PendingBatch& batch_;
  ledger::Batch& entry_ = batch_.entry;
  const Release* release_;
  std::optional<StagedBatch> staged_;
  const BatchJudge* judge_ = nullptr;  // of the last `read`
  Judgement judgement_;
  Observations observations_{settings_, entry_.kind, to_.session.resources};
  Inspection inspection_{{to_.table, entry_, judgement_, observations_},
                         release_ != nullptr ? &release_->hold : nullptr};
  std::int64_t erasures_ = 0;  // that its rows were judged by
  bool is_outdated_ = false;   // a claim has failed since it was read
};

}  // namespace elek
