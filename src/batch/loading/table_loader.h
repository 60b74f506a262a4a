// The passes over one source of a table, and its part of the report. load_order.h takes the steps of a pass.
// An error in one of them stops only this loader, and goes into its report.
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
  PendingBatch* peek();
  // The next batch, and any small ones behind it that have no date or one before this.
  void write_some(Micros date) {
    attempt([&] { queue.write_some(date); });
  }
  void stop() { is_stopped_ = true; }
  void end_pass();
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  [[nodiscard]] bool is_behind() const { return is_stopped_ || awaiting_ || feed->has_skipped; }

  // Returns whether the step has come to its end.
  bool attempt(const std::function<void()>& step);
  // Counts a batch that was written or stopped.
  void take(const ReadBatch& read, BatchOutcome outcome);
  // Each brings its part of the report up to date with the ledger.
  void list_holds();
  void report_validator();

  // For --follow: whether it is time for a pass.
  bool poll();
  // See Feed::mark.
  std::function<bool()> mark();
  // Whether checks and models may have work to do, since this was last asked.
  bool take_changes() { return std::exchange(feed->has_changed, false); }

  const Destination to;
  const TableSettings& settings = to.table.settings;
  const std::vector<TableLoader*> parents;
  const BatchJudge judge;
  const std::unique_ptr<Feed> feed;
  BatchQueue queue{to, *feed, judge, std::bind_front(&TableLoader::take, this)};

 private:
  // Its source is gone or has changed, and is not asked.
  [[nodiscard]] bool is_set_aside() const {
    return settings.copy && (settings.copy->is_gone || !settings.copy->change.empty());
  }
  void recover();
  void judge_unverified();
  void finish_pass();
  void look_for_witnesses();
  void forget_hold();
  void note_waits(const std::string& of_table, const std::string& of_source);

  std::optional<Validator> validator_;
  Backoff retries_{2 * second, minute};     // of unverified rows
  Backoff looks_{second, 10 * second};      // at a table that lacks rows
  Backoff pause_{second / 5, 10 * second};  // after an error
  const bool follows_;
  bool has_failed_ = false;  // in this pass, or in the last one
  std::int64_t committed_by_failure_ = 0;
  bool has_passed_ = false;   // if it is set aside
  bool is_reading_ = false;   // this pass has asked the source
  bool awaiting_ = false;     // some rows are unverified
  bool is_stopped_ = false;   // for the rest of the pass
  std::optional<Hold> hold_;  // the last that a batch has earned
  Counts unsettled_;          // what that one has added to the report, and takes back if it is judged again
};

// What holds a table of `databases` whose source has changed, if anything does.
std::optional<Hold> hold_of_copy(const TableSettings& table);

// Sets how many rows await the validator, and how many of those are escalated.
void count_unverified(LedgerPort& ledger, const TableSettings& table, std::int64_t table_id,
                      ledger::SourceId source, TableReport& result);

}  // namespace elek
