#include "batch/loading/table_loader.h"

#include <fmt/format.h>

#include "batch/gate/history_table.h"
#include "batch/gate/witness.h"
#include "batch/loading/second_tries.h"

namespace elek {
namespace {

Notice batch_notice(const BatchOutcome& outcome, const std::string& table, const std::string& batch) {
  Notice notice{
      Notice::Level::debug, "batch_committed", batch + " is committed", {{"table", table}, {"batch", batch}}};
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
      feed(settings.source->open(to, options)) {
  if (settings.validator)
    validator_.emplace(*settings.validator, settings.subject.name, settings.input.sent.columns());
}

void TableLoader::begin_pass() {
  queue.start(false);
  feed->has_skipped = false;
  look_for_witnesses();
  is_stopped_ = to.result.lacks_rows;
  queue.start(settings.input.masking.around([&] { return feed->survey(); }));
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
  if (to.result.lacks_rows || !retries_.take()) return;
  if (validator_) validator_->forget_outage();
  Counts& counts = to.result.counts;
  const Counts before = counts;
  counts.received -= std::exchange(counts[Fate::unverified], 0);
  std::vector<ledger::Batch> unverified = ledger::unverified_batches(*to.store.read(), to.table.entry.id);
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
  to.result.batches.waiting = feed->finish();
  const bool waits_for_parents = is_stopped_ && !hold_;
  list_holds();
  report_validator();
  // A model must not be built on a table that lacks rows for no reason of its own.
  const bool is_incomplete =
      to.result.batches.waiting != 0 && ledger::count_batches(*to.store.read(), to.table.entry.id) == 0;
  note_wait(to.result.lacks_rows ? "lacks rows that elek has written"
            : waits_for_parents  ? "waits for a parent"
            : is_incomplete      ? "waits for its first batch"
                                 : "");
}

void TableLoader::note_wait(const std::string& reason) {
  if (ledger::read_standing(*to.store.read(), to.table.entry.id).wait == reason) return;
  const auto transaction = to.write();
  ledger::note_wait(*transaction, to.table.entry.id, reason);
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
  to.session.observer.notice(batch_notice(outcome, settings.subject.name, entry.name));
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
  std::vector<ledger::Batch> stopped = ledger::stopped_batches(*to.store.read(), to.table.entry.id);
  sort_by_arrival(stopped);
  for (const ledger::Batch& batch : stopped) {
    const bool is_ours = is_stopped_ && hold_ && hold_->batch == batch.name;
    Hold& hold = holds.emplace_back(is_ours ? *hold_ : ledger::read_hold(*to.store.read(), batch.id));
    if (is_ours || !hold.has_rows || feed->can_give_again(batch)) continue;
    hold.message += "; its file is now gone";
    hold.has_rows = false;
  }
  if (stopped.empty()) forget_hold();
  is_stopped_ |= !stopped.empty();
  feed->has_changed |= std::exchange(to.result.batches.held, std::ssize(holds)) != std::ssize(holds);
  to.result.holds = std::move(holds);
}

void TableLoader::report_validator() {
  if (validator_ && !validator_->outage().empty())
    to.session.report.warn(
        fmt::format("{}: the validator is unavailable: {}", settings.subject.name, validator_->outage()));
  count_unverified(*to.store.read(), settings, to.table.entry.id, to.result);
  awaiting_ = to.result.awaiting_validator != 0;
}

void count_unverified(LedgerPort& ledger, const TableSettings& table, std::int64_t table_id,
                      TableReport& result) {
  result.awaiting_validator = result.escalated = 0;
  for (const ledger::Batch& batch : ledger::unverified_batches(ledger, table_id)) {
    result.awaiting_validator += batch.counts[Fate::unverified];
    if (table.validator && batch.failures > table.validator->retries)
      result.escalated += batch.counts[Fate::unverified];
  }
}

}  // namespace elek
