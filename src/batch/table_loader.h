#pragma once

#include <deque>

#include "base/time/backoff.h"
#include "batch/batch_writer.h"
#include "batch/judging/validator.h"
#include "ledger/quarantine.h"

namespace elek {

// Takes one table's batches from its feed to their commits, and keeps the table's part of the report.
class TableLoader {
 public:
  TableLoader(Destination to, const FeedOptions& options, std::vector<TableLoader*> parents = {});
  TableLoader(const TableLoader&) = delete;
  TableLoader& operator=(const TableLoader&) = delete;

  // One pass over the source for each table, up to its first hold. Parents must stand before their children.
  // Dated batches go in as they would have day by day: a child's sees its parents as they were on its date.
  static void load(std::span<TableLoader* const> tables);

  // Loads a stopped batch whatever would hold it.
  void release(const ledger::Batch& stopped, const Release& release);
  // Judges the entries of these batches again that the filter picks.
  void replay(std::vector<ledger::Batch> batches, const ledger::EntryFilter& filter, bool overwrite);

  // Nothing if the source cannot say what it has now.
  std::optional<Difference> verify(bool repairs);

  // For --follow: whether it is time for a pass.
  bool poll() { return feed_->poll() || (awaiting_ && retries_.due()); }
  std::function<bool()> mark() { return feed_->mark(); }
  // Whether checks and models may have work to do, since this was last asked.
  bool take_changes() { return std::exchange(feed_->has_changed, false); }
  // If so, it warns: its rows would be rejected for want of parents that are merely not loaded yet.
  bool waits_for_a_parent();

  const TableSettings& settings;
  const std::vector<TableLoader*> parents;

 private:
  struct ReadBatch {
    std::unique_ptr<PendingBatch> batch;
    std::unique_ptr<BatchWriter> writer;
  };

  void begin_pass();
  void retry_unverified();
  void end_pass();
  // Null at the end of the pass.
  PendingBatch* peek();
  // Loads the batches that have no date, or one before this.
  void load_before(Micros date);
  // Reads the next batch, and small ones after it that need no more of the parents.
  void read_ahead(Micros date);
  void write_alone(ReadBatch read);
  // Commits some of the first batches together, and returns how many.
  std::size_t write_together(std::size_t count);
  bool try_together(std::size_t count, std::vector<BatchOutcome>& outcomes);
  void take(const ReadBatch& read, BatchOutcome outcome);
  void judge_again(Destination to, std::vector<ledger::Batch> batches, const ledger::EntryFilter& filter,
                   bool overwrite);
  void apply_earlier_fixes(const ledger::Batch& batch, BatchOutcome& outcome);
  void forget_hold();
  void list_holds();
  void note_wait(const std::string& reason);
  void report_validator();
  [[nodiscard]] bool is_behind() const { return is_stopped_ || awaiting_ || feed_->has_skipped; }

  Destination to_;
  std::optional<Validator> validator_;
  BatchJudge judge_;
  std::unique_ptr<Feed> feed_;
  Backoff retries_{2 * second, minute};  // of unverified rows
  bool awaiting_ = false;                // some rows are unverified
  bool is_stopped_ = false;              // by a hold or a parent, for the rest of the pass
  bool is_at_end_ = true;
  std::optional<Hold> hold_;  // the last that a batch has earned
  Counts unsettled_;          // what that one has added to the report, and takes back if it is judged again
  std::deque<ReadBatch> ahead_;
  std::unique_ptr<PendingBatch> unread_;
};

// Its parents are those of the others that its table refers to.
TableLoader& add_loader(std::deque<TableLoader>& others, Destination to, const FeedOptions& options);

// Sets how many rows await the validator, and how many of those are escalated.
void count_unverified(LedgerPort& ledger, const TableSettings& table, std::int64_t table_id,
                      TableReport& result);

}  // namespace elek
