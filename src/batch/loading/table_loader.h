// One table's passes over its source, and its part of the report. load_order.h takes the steps of a pass.
#pragma once

#include "base/time/backoff.h"
#include "batch/judging/validator.h"
#include "batch/loading/batch_queue.h"

namespace elek {

class TableLoader {
 public:
  TableLoader(Destination to, const FeedOptions& options, std::vector<TableLoader*> parents = {});
  TableLoader(const TableLoader&) = delete;
  TableLoader& operator=(const TableLoader&) = delete;

  void begin_pass();
  void retry_unverified();
  // Null at the end of the pass, or once it is stopped.
  PendingBatch* peek() {
    return is_stopped_ ? nullptr : settings.input.masking.around([&] { return queue.peek(); });
  }
  void stop() { is_stopped_ = true; }
  void end_pass();
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  [[nodiscard]] bool is_behind() const { return is_stopped_ || awaiting_ || feed->has_skipped; }

  // Counts a batch that was written or stopped.
  void take(const ReadBatch& read, BatchOutcome outcome);
  // Each brings its part of the report up to date with the ledger.
  void list_holds();
  void report_validator();

  // For --follow: whether it is time for a pass.
  bool poll() { return to.result.lacks_rows ? looks_.take() : feed->poll() || (awaiting_ && retries_.due()); }
  // Whether checks and models may have work to do, since this was last asked.
  bool take_changes() { return std::exchange(feed->has_changed, false); }

  const Destination to;
  const TableSettings& settings = to.table.settings;
  const std::vector<TableLoader*> parents;
  const BatchJudge judge;
  const std::unique_ptr<Feed> feed;
  BatchQueue queue{to, *feed, judge, std::bind_front(&TableLoader::take, this)};

 private:
  void look_for_witnesses();
  void forget_hold();
  void note_wait(const std::string& reason);

  std::optional<Validator> validator_;
  Backoff retries_{2 * second, minute};  // of unverified rows
  Backoff looks_{second, 10 * second};   // at a table that lacks rows
  bool awaiting_ = false;                // some rows are unverified
  bool is_stopped_ = false;              // for the rest of the pass
  std::optional<Hold> hold_;             // the last that a batch has earned
  Counts unsettled_;  // what that one has added to the report, and takes back if it is judged again
};

// Sets how many rows await the validator, and how many of those are escalated.
void count_unverified(LedgerPort& ledger, const TableSettings& table, std::int64_t table_id,
                      TableReport& result);

}  // namespace elek
