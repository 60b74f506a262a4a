// Writes one batch, exactly once:
//
// 1. It has been read and judged with no lock held.
// 2. Its rows, rejects, counts and position are then written in one transaction, which shuts out
//    other writers and first verifies that the position is still the one that step 1 started from.
// 3. The fates must add up to the rows read, and the source must not have changed, or nothing commits.
// 4. A held batch rolls all of that back, and records only itself, by the same rules.
// 5. A halted batch commits up to its first bad row, and a later try starts at that row.
// 6. Batches may share the transaction of step 2 only if none of them is held or halted.
#pragma once

#include "load/merger.h"

namespace elek {

// A person's word on a stopped batch.
struct Release {
  std::string why;
  bool to_quarantine = false;

  // What judges its rows, given the table's own screen. The release must outlive it.
  [[nodiscard]] Screen screen(Screen usual) const;
  // Whether the rows in quarantine are doubted as a whole, and not for their own faults.
  [[nodiscard]] bool sets_aside(Cause cause) const;
};

// A batch that has been read and judged as far as that takes no lock.
struct JudgedBatch {
  JudgedBatch(const LoadedTable& table, Intake::Plan plan, const Resources& resources)
      : table(table), intake(std::move(plan), resources) {}

  // Adds the first few rejected rows.
  [[nodiscard]] Hold with_samples(Hold hold) const;

  const LoadedTable& table;
  Intake intake;
  Sifted sifted;  // with any hold that the manifest or the breaker adds
  std::int64_t lost = 0;
};

struct BatchOutcome {
  enum class Kind : std::uint8_t { committed, unchanged, held, changing, empty };
  Kind kind;
  Counts counts;
  ReasonTally reasons;
  std::optional<Hold> hold;
  std::vector<CheckResult> checks;
  std::optional<ledger::Batch> with_fixes;  // the batch, if rejected rows of it were mended by hand before

  void add_to(Report& report, TableReport& result) const;
};

// Where a table's batches go.
struct Destination {
  Store& store;
  const LoadedTable& table;
  std::int64_t run_id;
  Session& session;
};

class BatchWriter {
 public:
  // `judged` is null if nothing could be read, and `release` unless a person has given one.
  BatchWriter(Destination to, ledger::Batch batch, JudgedBatch* judged, const Release* release)
      : to(to), batch(std::move(batch)), release(release), judged_(judged) {}
  virtual ~BatchWriter() = default;

  // Each returns nothing if another run has moved the position.
  std::optional<BatchOutcome> write();
  std::optional<BatchOutcome> hold(Hold hold);
  // Into a transaction that the caller commits, and then announces. Nothing if the batch does not simply
  // go in; the transaction is then of no more use.
  std::optional<BatchOutcome> write_within(Transaction& transaction);
  void announce(const BatchOutcome& outcome) const;

 protected:
  // Verifies the position, and opens the batch in the ledger.
  virtual bool open(Transaction& transaction) = 0;
  virtual std::optional<Hold> hold_before_merge(Transaction& /*transaction*/) { return std::nullopt; }
  virtual void watch(MergeScope& /*scope*/) {}
  // Asked even of a released batch, which is then not held.
  virtual std::optional<Hold> hold_after_merge(const Merged& /*merged*/) { return std::nullopt; }
  // Some of its rows are written, or all.
  virtual void written(Transaction& /*transaction*/) {}
  // All are: this commits the batch in the ledger, and moves the position.
  virtual void settle(Transaction& transaction, const Counts& counts, const Merged& merged,
                      BatchOutcome& outcome) = 0;
  [[nodiscard]] virtual bool source_unchanged() const { return true; }

  Destination to;
  ledger::Batch batch;
  const Release* release;

 private:
  // Null if the position has moved.
  std::unique_ptr<Transaction> begin();
  bool enter(Transaction& transaction);
  Merged merge(Transaction& transaction, MergeScope scope);
  // False if the source has changed.
  bool seal(Transaction& transaction, BatchOutcome& outcome);
  std::optional<BatchOutcome> write_up_to(std::int64_t last_line);
  BatchOutcome close(Transaction& transaction, Merged merged, std::int64_t last_line, Counts counts);
  BatchOutcome commit(Transaction& transaction, BatchOutcome outcome);

  JudgedBatch* judged_;
};

}  // namespace elek
