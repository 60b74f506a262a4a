#include "batch/loading/table_loader.h"

#include <fmt/format.h>

#include "batch/gate/history_table.h"
#include "batch/gate/witness.h"
#include "batch/loading/second_tries.h"
#include "ledger/tables/sources.h"

namespace elek {
namespace {

Notice batch_notice(const BatchOutcome& outcome, const TableSettings& table, const std::string& batch) {
  Notice notice{Notice::Level::debug,
                "batch_committed",
                batch + " is committed",
                {{"table", table.name()}, {"batch", batch}}};
  if (!table.sender.empty()) notice.fields.emplace_back("source", table.sender);
  outcome.counts.for_each(
      [&](std::string_view name, std::int64_t count) { notice.fields.emplace_back(name, count); });
  if (!outcome.hold) return notice;
  notice.event = "batch_stopped";
  notice.message = batch + " is stopped";
  notice.fields.emplace_back("cause", std::string(name_of(outcome.hold->cause)));
  return notice;
}

}  // namespace

TableLoader::TableLoader(Destination to, const FeedOptions& options, std::vector<TableLoader*> parents)
    : to(to),
      parents(std::move(parents)),
      judge(to.table.input, settings.subject.name, to.session,
            settings.validator
                ? [this](const Chunk& chunk, Verdict& verdict) { validator_->judge(chunk, verdict); }
                : ExternalValidator(),
            &to.table.forgotten),
      feed(settings.source->open(to, options)),
      follows_(options.follows) {
  if (settings.validator)
    validator_.emplace(*settings.validator, settings.subject.name, settings.input.sent.columns());
}

bool TableLoader::attempt(const std::function<void()>& step) try {
  settings.input.masking.around(step);
  return true;
} catch (const ledger::Outdated&) {
  throw;
} catch (const Error& error) {
  // What is the store's trouble would meet each other table too.
  if (error.kind() == ErrorKind::interrupted || error.fault() == Fault::busy) throw;
  try {
    to.store.read()->execute("SELECT 1");
  } catch (const Error&) {
    throw Error(error);
  }
  feed->has_changed |= !to.result.error;
  if (!std::exchange(has_failed_, true)) to.result.error = error;
  committed_by_failure_ = to.result.batches.committed;
  is_stopped_ = true;
  is_reading_ = to.result.was_read = false;
  pause_.wait();
  queue.start(false);
  return false;
}

// Under --follow, some passes have nothing to do, and prove nothing.
void TableLoader::recover() {
  if (!to.result.was_read || !to.result.error) return;
  if (follows_ && to.result.batches.committed == committed_by_failure_ &&
      steady_now() - pause_.next() < 2 * second)
    return;
  to.result.error.reset();
  pause_.reset();
  feed->has_changed = true;
}

bool TableLoader::poll() {
  if (!pause_.due()) return false;
  const bool had_failed = std::exchange(has_failed_, false);
  bool is_due = false;
  const auto look = [&] {
    is_due = to.result.lacks_rows ? looks_.take()
             : is_set_aside()     ? !std::exchange(has_passed_, true)
                                  : feed->poll() || (awaiting_ && retries_.due());
  };
  if (!attempt(look)) return false;
  recover();
  return is_due || had_failed;
}

std::function<bool()> TableLoader::mark() {
  std::function<bool()> is_loaded = [] { return true; };  // a child asks next whether this one is behind
  if (!is_set_aside() && !has_failed_) attempt([&] { is_loaded = feed->mark(); });
  return is_loaded;
}

void TableLoader::begin_pass() {
  queue.start(false);
  is_reading_ = false;
  if (!pause_.due() && follows_) return;
  has_failed_ = feed->has_skipped = false;
  attempt([&] {
    look_for_witnesses();
    is_stopped_ = to.result.lacks_rows || hold_of_copy(settings);
    if (is_set_aside()) return;
    queue.start(feed->survey());
    is_reading_ = true;
  });
}

PendingBatch* TableLoader::peek() {
  PendingBatch* next = nullptr;
  if (!is_stopped_) attempt([&] { next = queue.peek(); });
  return next;
}

// A history can be made anew, but not from a table that lacks rows.
void TableLoader::look_for_witnesses() {
  auto transaction = to.store.read();
  const auto is_there = [&](const std::string& target, const RowLayout& layout) {
    return has_its_witness(*transaction, target, layout, ledger::read_subject(*transaction, target));
  };
  const bool history_is_there =
      !settings.history || is_there(settings.history->target, layout_of_history(settings));
  if (history_is_there && is_there(settings.subject.target, to.table.layout))
    return void(to.result.lacks_rows = false);
  // Another run may have migrated the table.
  transaction.reset();
  transaction = to.write_current();
  to.result.lacks_rows = !is_there(settings.subject.target, to.table.layout);
  if (to.result.lacks_rows) return to.session.report.warn(witness_is_gone(settings));
  if (history_is_there) return;
  rebuild_history(*transaction, to.table, to.session.resources);
  transaction->commit();
  to.session.report.warn(
      fmt::format("{} lacked versions that elek has written, and is made anew", settings.history->target));
}

void TableLoader::retry_unverified() {
  if (!to.result.lacks_rows && !has_failed_ && retries_.take()) attempt([&] { judge_unverified(); });
}

void TableLoader::judge_unverified() {
  if (validator_) validator_->forget_outage();
  Counts& counts = to.result.counts;
  const Counts before = counts;
  counts.received -= std::exchange(counts[Fate::unverified], 0);
  std::vector<ledger::Batch> unverified = ledger::unverified_batches(*to.store.read(), to.table.entry.id);
  std::erase_if(unverified,
                [&](const ledger::Batch& batch) { return batch.source_id != to.table.entry.source_id; });
  judge_again(*this, to.result, std::move(unverified), {.fates = ledger::EntryFilter::Fates::unverified},
              MergeScope::Rows::retried);
  feed->has_changed |= counts != before;
  awaiting_ = counts[Fate::unverified] != 0;
  // The pause grows only while there is something to try.
  if (awaiting_) return;
  retries_.reset();
  retries_.wait();
}

void TableLoader::end_pass() {
  queue.start(false);
  if (is_reading_) attempt([&] { to.result.batches.waiting = feed->finish(); });
  if (attempt([&] { finish_pass(); })) to.result.was_read = !has_failed_;
  recover();
}

void TableLoader::finish_pass() {
  const bool waits_for_parents = is_stopped_ && !hold_ && is_reading_ && !to.result.lacks_rows;
  list_holds();
  report_validator();
  if (has_failed_) return;
  // A model must not be built on a table that lacks rows for no reason of its own.
  const bool is_incomplete = to.result.batches.waiting != 0 && to.result.holds.empty() &&
                             ledger::first_recorded_at(*to.store.read(), to.table.entry.source_id).empty();
  note_waits(to.result.lacks_rows ? "lacks rows that elek has written" : "",
             waits_for_parents ? "waits for a parent"
             : is_incomplete   ? "waits for its first batch"
                               : "");
}

void TableLoader::note_waits(const std::string& of_table, const std::string& of_source) {
  const ledger::Table& table = to.table.entry;
  if (const auto known = to.store.read(); ledger::read_standing(*known, table.id).wait == of_table &&
                                          ledger::read_wait(*known, table.source_id) == of_source)
    return;
  const auto transaction = to.write();
  ledger::note_wait(*transaction, table.id, of_table);
  ledger::note_wait(*transaction, table.source_id, of_source);
  transaction->commit();
  feed->has_changed = true;
}

void TableLoader::forget_hold() {
  Counts& counts = to.result.counts;
  counts.received -= unsettled_[Fate::halted];
  counts[Fate::halted] -= unsettled_[Fate::halted];
  counts.lost -= unsettled_.lost;
  unsettled_ = {};
  hold_.reset();
}

void TableLoader::take(const ReadBatch& read, BatchOutcome outcome) {
  const ledger::Batch& entry = read.batch->entry;
  Report& report = to.session.report;
  to.session.observer.notice(batch_notice(outcome, settings, entry.name));
  report.warn_of(read.writer->judgement().warnings);
  if (outcome.has_fixes) apply_earlier_fixes(*this, entry, outcome);
  feed->has_changed |= !outcome.hold || !hold_ || outcome.counts != unsettled_;
  forget_hold();
  to.result.counts += outcome.counts;
  to.result.reasons.add(outcome.reasons);
  to.result.repairs += outcome.repairs;
  report_batch_checks(outcome.checks, report);
  awaiting_ |= outcome.counts[Fate::unverified] != 0;
  is_stopped_ = outcome.hold.has_value();
  to.result.batches.committed += is_stopped_ ? 0 : 1;
  if (is_stopped_) {
    hold_ = outcome.hold;
    unsettled_ = outcome.counts;
  }
  read.batch->done(&outcome);
}

void TableLoader::list_holds() {
  std::vector<Hold> holds;
  std::vector<ledger::Batch> stopped =
      ledger::stopped_batches(*to.store.read(), to.table.entry.id, to.table.entry.source_id);
  sort_by_arrival(stopped);
  for (const ledger::Batch& batch : stopped) {
    const bool is_ours = is_stopped_ && hold_ && hold_->batch == batch.name;
    Hold& hold = holds.emplace_back(is_ours ? *hold_ : ledger::read_hold(*to.store.read(), batch.id));
    if (is_ours || has_failed_ || !hold.has_rows || feed->can_give_again(batch)) continue;
    hold.message += "; its file is now gone";
    hold.has_rows = false;
  }
  if (const auto hold = hold_of_copy(settings)) holds = {*hold};
  if (stopped.empty()) forget_hold();
  is_stopped_ |= !stopped.empty();
  feed->has_changed |= std::exchange(to.result.batches.held, std::ssize(holds)) != std::ssize(holds);
  to.result.holds = std::move(holds);
}

void TableLoader::report_validator() {
  if (validator_ && !validator_->outage().empty())
    to.session.report.warn(
        fmt::format("{}: the validator is unavailable: {}", settings.label(), validator_->outage()));
  count_unverified(*to.store.read(), settings, to.table.entry.id, to.table.entry.source_id, to.result);
  awaiting_ = to.result.awaiting_validator != 0;
}

std::optional<Hold> hold_of_copy(const TableSettings& table) {
  if (!table.copy || table.copy->change.empty()) return std::nullopt;
  return Hold{.cause = Cause::schema,
              .message = table.copy->change,
              .batch = table.copy->relation,
              .has_rows = false,
              .kind = BatchKind::extract,
              .is_of_the_table = true,
              .rename = table.copy->rename};
}

void count_unverified(LedgerPort& ledger, const TableSettings& table, std::int64_t table_id,
                      ledger::SourceId source, TableReport& result) {
  result.awaiting_validator = result.escalated = 0;
  for (const ledger::Batch& batch : ledger::unverified_batches(ledger, table_id)) {
    if (batch.source_id != source) continue;
    result.awaiting_validator += batch.counts[Fate::unverified];
    if (table.validator && batch.failures > table.validator->retries)
      result.escalated += batch.counts[Fate::unverified];
  }
}

}  // namespace elek
