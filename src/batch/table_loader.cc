#include "batch/table_loader.h"

#include <fmt/format.h>

#include <ranges>
#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/kept_batch.h"

namespace elek {
namespace {

// How long small batches are read ahead, and how long others may then have to wait for the store.
constexpr Micros group_time = 2 * second;
constexpr Micros no_date = std::numeric_limits<Micros>::max();

// Until when a batch needs its parents' batches.
Micros end_of(const PendingBatch& batch) { return batch.date_end.value_or(no_date); }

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

ExternalValidator rejecting_all(const std::string& why) {
  return [message = "its batch was sent to quarantine: " + why](const Chunk& chunk, Verdict& verdict) {
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (verdict.removal(row)) verdict.refuse_removal(row, message);
      verdict.reject(row, {"", "released", message});
    }
    verdict.close();
  };
}

void sort_by_arrival(std::vector<ledger::Batch>& batches) {
  std::ranges::sort(batches, [](const ledger::Batch& a, const ledger::Batch& b) {
    return a.kind != b.kind ? a.kind < b.kind : compare_arrival(a, b) < 0;
  });
}

}  // namespace

TableLoader::TableLoader(Destination to, const FeedOptions& options, std::vector<TableLoader*> parents)
    : settings(to.table.settings),
      parents(std::move(parents)),
      to_(to),
      judge_(to.table.input, settings.subject.name, to.session,
             settings.validator
                 ? [this](const Chunk& chunk, Verdict& verdict) { validator_->judge(chunk, verdict); }
                 : ExternalValidator(),
             &to.table.forgotten),
      feed_(settings.source->open(to, options)) {
  if (settings.validator)
    validator_.emplace(*settings.validator, settings.subject.name, settings.input.sent.columns());
}

void TableLoader::load(std::span<TableLoader* const> tables) {
  // Children look first, so that what their parents see covers all that they refer to.
  std::vector<TableLoader*> children;
  for (TableLoader* table : std::views::reverse(tables))
    if (!table->parents.empty()) table->begin_pass();
  std::ranges::copy_if(tables, std::back_inserter(children),
                       [](TableLoader* table) { return !table->parents.empty(); });
  for (TableLoader* table : tables)
    if (table->parents.empty()) table->begin_pass();
  for (TableLoader* table : tables) table->retry_unverified();

  const auto next_end = [](TableLoader* table) {
    return table->peek() != nullptr ? end_of(*table->peek()) : no_date;
  };
  std::erase_if(children, [](TableLoader* table) { return !table->settings.source->about().dated; });
  while (!children.empty()) {
    TableLoader* earliest = std::ranges::min(children, {}, next_end);
    if (next_end(earliest) == no_date) break;
    earliest->load_before(next_end(earliest));
  }
  for (TableLoader* table : tables) {
    table->load_before(no_date);
    table->end_pass();
  }
}

void TableLoader::begin_pass() {
  ahead_.clear();
  unread_.reset();
  is_stopped_ = feed_->has_skipped = false;
  is_at_end_ = !feed_->survey();
}

void TableLoader::retry_unverified() {
  if (!retries_.take()) return;
  if (validator_) validator_->forget_outage();
  Counts& counts = to_.result.counts;
  const Counts before = counts;
  counts.received -= std::exchange(counts[Fate::unverified], 0);
  std::vector<ledger::Batch> unverified = ledger::unverified_batches(*to_.store.read(), to_.table.entry.id);
  judge_again(to_, std::move(unverified), {.fates = ledger::EntryFilter::Fates::unverified}, false);
  feed_->has_changed |= counts != before;
  awaiting_ = counts[Fate::unverified] != 0;
  // The pause grows only while there is something to try.
  if (awaiting_) return;
  retries_.reset();
  retries_.wait();
}

void TableLoader::end_pass() {
  ahead_.clear();
  unread_.reset();
  is_at_end_ = true;
  to_.result.batches.waiting = feed_->finish();
  const bool waits_for_parents = is_stopped_ && !hold_;
  list_holds();
  report_validator();
  // A model must not be built on a table that lacks rows for no reason of its own.
  const bool is_incomplete =
      to_.result.batches.waiting != 0 && ledger::count_batches(*to_.store.read(), to_.table.entry.id) == 0;
  note_wait(waits_for_parents ? "waits for a parent" : is_incomplete ? "waits for its first batch" : "");
}

void TableLoader::note_wait(const std::string& reason) {
  if (ledger::read_wait(*to_.store.read(), to_.table.entry.id) == reason) return;
  const auto transaction = to_.write();
  ledger::note_wait(*transaction, to_.table.entry.id, reason);
  transaction->commit();
  feed_->has_changed = true;
}

bool TableLoader::waits_for_a_parent() {
  const auto behind = std::ranges::find_if(parents, &TableLoader::is_behind);
  if (behind != parents.end())
    to_.session.report.warn(fmt::format("{} waits until all of its parent {} is loaded",
                                        settings.subject.name, (*behind)->settings.subject.name));
  return behind != parents.end();
}

PendingBatch* TableLoader::peek() {
  if (is_stopped_) return nullptr;
  if (!ahead_.empty()) return ahead_.front().batch.get();
  if (!unread_ && !is_at_end_) unread_ = feed_->next();
  is_at_end_ = !unread_;
  return unread_.get();
}

void TableLoader::load_before(Micros date) {
  const auto is_due = [&](const PendingBatch* batch) {
    return batch != nullptr && batch->entry.file_date.value_or(earliest_moment) < date;
  };
  // Without dates, all of the parents is needed, and the source is not troubled before they are in.
  const bool dated = settings.source->about().dated;
  const auto parents_are_in = [&](Micros end) {
    for (TableLoader* parent : parents) {
      const std::int64_t before = parent->to_.result.batches.committed;
      parent->load_before(end);
      const bool both_are_dated = dated && parent->settings.source->about().dated;
      if (!both_are_dated && parent->settings.merge.replace == Replace::table &&
          parent->to_.result.batches.committed > before + 1)
        to_.session.report.warn(
            fmt::format("{} is judged against the last of several snapshots of {}; with {{date}} in the "
                        "files of both, each day meets its own",
                        settings.subject.name, parent->settings.subject.name));
    }
    is_stopped_ = waits_for_a_parent();
    return !is_stopped_;
  };
  if (!dated && !is_at_end_ && !is_stopped_ && !parents_are_in(no_date)) return;
  while (is_due(peek()) && (!dated || parents_are_in(end_of(*peek())))) {
    if (ahead_.empty()) read_ahead(parents.empty() ? date : std::min(date, end_of(*peek())));
    if (ahead_.empty()) continue;
    if (write_together(ahead_.size() - (ahead_.back().writer->judgement().hold ? 1 : 0)) != 0) continue;
    ReadBatch first = std::move(ahead_.front());
    ahead_.pop_front();
    write_alone(std::move(first));
  }
}

void TableLoader::read_ahead(Micros date) {
  constexpr std::size_t buffer_bytes = 32 * kibibyte;
  const Micros deadline = steady_now() + group_time;
  std::size_t bytes = 0;
  try {
    for (;;) {
      auto writer = std::make_unique<BatchWriter>(to_, *unread_);
      // The validator is asked only about rows whose turn has come.
      const bool is_small = !validator_ && unread_->is_small();
      if (!is_small && !ahead_.empty()) return;
      if (!writer->read(judge_)) return std::exchange(unread_, nullptr)->done(nullptr);
      if (is_small) bytes += writer->shrink() + buffer_bytes;
      const bool is_held = writer->judgement().hold.has_value();
      ahead_.emplace_back(std::move(unread_), std::move(writer));
      if (!is_small || is_held || bytes > to_.session.resources.sixteenths(3) || steady_now() > deadline)
        return;
      unread_ = feed_->next();
      is_at_end_ = !unread_;
      if (is_at_end_ || unread_->entry.file_date.value_or(earliest_moment) >= date) return;
    }
  } catch (const Error& error) {
    // Otherwise the batch meets its fault again when its turn has come.
    if (error.kind() == ErrorKind::interrupted || ahead_.empty()) throw;
  }
}

void TableLoader::write_alone(ReadBatch read) {
  try {
    for (bool has_rows = true; has_rows; has_rows = read.writer->read(judge_))
      if (auto outcome = read.writer->write()) return take(read, std::move(*outcome));
    read.batch->done(nullptr);
  } catch (const Error& error) {
    if (error.hint() != repeat_the_constraint) throw;
    throw Error(error.kind(),
                fmt::format("a row of {} is refused: {}", printable(read.batch->entry.name), error.what()),
                error.place(), error.hint());
  }
}

std::size_t TableLoader::write_together(std::size_t count) {
  for (std::vector<BatchOutcome> outcomes; count >= 3; count = outcomes.size()) {
    if (!try_together(count, outcomes)) continue;
    for (BatchOutcome& outcome : outcomes) {
      take(ahead_.front(), std::move(outcome));
      ahead_.pop_front();
    }
    return outcomes.size();
  }
  return 0;
}

// It commits those that there is time for. If one needs a transaction of its own, nothing is written, and
// `outcomes` has those before it.
bool TableLoader::try_together(std::size_t count, std::vector<BatchOutcome>& outcomes) {
  outcomes.clear();
  const auto transaction = to_.write();
  const Micros deadline = steady_now() + group_time;
  bool is_committing = false;
  std::vector<CommitGroup::Member> members;
  members.reserve(count);
  for (std::size_t index = 0; index < count; ++index) members.push_back(ahead_[index].writer->as_member());
  try {
    to_.verify_current(*transaction);
    CommitGroup group(*transaction, to_.table, std::move(members), to_.session.resources);
    while (outcomes.size() < count && (outcomes.empty() || steady_now() < deadline)) {
      auto outcome = ahead_[outcomes.size()].writer->write_within(group);
      if (!outcome) return false;
      outcomes.push_back(std::move(*outcome));
    }
    is_committing = true;
    group.commit();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage && error.hint() != raise_memory_or_retry) throw;
    // The store refuses a row, and the batches before it can still go in. At the commit, it may be any one's.
    if (is_committing) outcomes.resize(outcomes.size() / 2);
    return false;
  }
}

void TableLoader::forget_hold() {
  Counts& counts = to_.result.counts;
  counts.received -= unsettled_[Fate::halted];
  counts[Fate::halted] -= unsettled_[Fate::halted];
  counts.lost -= unsettled_.lost;
  unsettled_ = {};
  hold_.reset();
}

void TableLoader::take(const ReadBatch& read, BatchOutcome outcome) {
  const ledger::Batch& entry = read.batch->entry;
  Report& report = to_.session.report;
  to_.session.observer.notice(batch_notice(outcome, settings.subject.name, entry.name));
  report.warn_of(read.writer->judgement().warnings);
  if (outcome.has_fixes) apply_earlier_fixes(entry, outcome);
  feed_->has_changed |= !outcome.hold || !hold_ || outcome.counts != unsettled_;
  forget_hold();
  to_.result.counts += outcome.counts;
  to_.result.reasons.add(outcome.reasons);
  to_.result.repairs += outcome.repairs;
  report_batch_checks(outcome.checks, report);
  awaiting_ |= outcome.counts[Fate::unverified] != 0;
  is_stopped_ = outcome.hold.has_value();
  to_.result.batches.committed += is_stopped_ ? 0 : 1;
  if (is_stopped_) {
    hold_ = outcome.hold;
    unsettled_ = outcome.counts;
  }
  read.batch->done(&outcome);
}

void TableLoader::list_holds() {
  std::vector<Hold> holds;
  std::vector<ledger::Batch> stopped = ledger::stopped_batches(*to_.store.read(), to_.table.entry.id);
  sort_by_arrival(stopped);
  for (const ledger::Batch& batch : stopped) {
    const bool is_ours = is_stopped_ && hold_ && hold_->batch == batch.name;
    Hold& hold = holds.emplace_back(is_ours ? *hold_ : ledger::read_hold(*to_.store.read(), batch.id));
    if (is_ours || !hold.has_rows || feed_->can_give_again(batch)) continue;
    hold.message += "; its file is now gone";
    hold.has_rows = false;
  }
  if (stopped.empty()) forget_hold();
  is_stopped_ |= !stopped.empty();
  feed_->has_changed |= std::exchange(to_.result.batches.held, std::ssize(holds)) != std::ssize(holds);
  to_.result.holds = std::move(holds);
}

void TableLoader::report_validator() {
  if (validator_ && !validator_->outage().empty())
    to_.session.report.warn(
        fmt::format("{}: the validator is unavailable: {}", settings.subject.name, validator_->outage()));
  count_unverified(*to_.store.read(), settings, to_.table.entry.id, to_.result);
  awaiting_ = to_.result.awaiting_validator != 0;
}

void TableLoader::release(const ledger::Batch& stopped, const Release& release) {
  const auto refuse = [&](const std::string& why, const char* hint) {
    return Error(ErrorKind::usage, why, {stopped.name}, hint);
  };
  if (stopped.kind != settings.source->about().kind)
    throw refuse("it is from a source that the table no longer has", "use elek discard");
  const Cause cause = ledger::read_hold(*to_.store.read(), stopped.id).cause;
  ReadBatch read{feed_->again(stopped)};
  // Its rows are then doubted as a whole, and not for their own faults.
  read.batch->entry.set_aside =
      release.to_quarantine && cause != Cause::rejected && cause != Cause::schema && cause != Cause::halt;
  read.writer = std::make_unique<BatchWriter>(to_, *read.batch, &release);
  const bool is_read = release.to_quarantine
                           ? read.writer->read({to_.table.input, settings.subject.name, to_.session,
                                                rejecting_all(release.why), &to_.table.forgotten})
                           : read.writer->read(judge_);
  const Judgement& judgement = read.writer->judgement();
  if (is_read && (!judgement.readable || (judgement.ambiguous && !release.to_quarantine)))
    throw refuse("its rows cannot be read: " + judgement.hold->message, "mend the file, or use elek discard");
  auto outcome = is_read ? read.writer->write() : std::nullopt;
  if (!outcome) throw refuse("it has changed since it was stopped", "let elek run judge it first");
  take(read, std::move(*outcome));
  report_validator();
}

std::optional<Difference> TableLoader::verify(bool repairs) {
  std::optional<Difference> found = feed_->compare(repairs);
  if (!found || !found->repair) return found;
  ReadBatch read{std::move(found->repair)};
  read.writer = std::make_unique<BatchWriter>(to_, *read.batch);
  auto outcome = read.writer->read(judge_) ? read.writer->write() : std::nullopt;
  if (!outcome)
    throw Error(ErrorKind::unavailable, "another run has loaded rows meanwhile, so nothing was repaired",
                {settings.subject.name}, "try again, at best with elek run --follow stopped");
  take(read, std::move(*outcome));
  list_holds();
  report_validator();
  return found;
}

void TableLoader::judge_again(Destination to, std::vector<ledger::Batch> batches,
                              const ledger::EntryFilter& filter, bool overwrite) {
  sort_by_arrival(batches);
  for (const ledger::Batch& batch : batches) {
    KeptBatch kept(to, *feed_, batch, filter);
    kept.scope.overwrite = overwrite;
    BatchWriter writer(to, kept);
    for (bool has_more = true; has_more; stop_if_interrupted()) {
      writer.read(judge_);
      const auto outcome = writer.write();
      if (outcome) kept.done(&*outcome);
      has_more = !outcome || kept.has_more();
    }
  }
}

void TableLoader::replay(std::vector<ledger::Batch> batches, const ledger::EntryFilter& filter,
                         bool overwrite) {
  judge_again(to_, std::move(batches), filter, overwrite);
  report_validator();
}

// A row that was mended by hand stays mended when its file comes again with the same fault.
void TableLoader::apply_earlier_fixes(const ledger::Batch& batch, BatchOutcome& outcome) {
  TableReport replayed;
  judge_again({to_.store, to_.table, to_.run_id, to_.session, replayed}, {batch}, {.fixed_in = to_.run_id},
              false);
  const auto transaction = to_.store.read();
  const std::int64_t forgotten = outcome.counts.forgotten;
  outcome.counts = ledger::read_batch(*transaction, batch.id).counts;
  outcome.counts.forgotten = forgotten;
  outcome.reasons = ledger::recount_reasons(*transaction, batch);
  to_.session.report.warn(fmt::format("{}: applied earlier edits again to {}", batch.name,
                                      counted(replayed.counts.received, "row")));
}

TableLoader& add_loader(std::deque<TableLoader>& others, Destination to, const FeedOptions& options) {
  std::vector<TableLoader*> parents;
  for (TableLoader& other : others)
    if (std::ranges::contains(to.table.settings.parents, other.settings.subject.name, &Parent::name))
      parents.push_back(&other);
  return others.emplace_back(to, options, std::move(parents));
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
