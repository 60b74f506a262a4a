#include "load/batch_writer.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/checks.h"
#include "load/apply.h"

namespace elek {
namespace {

// Takes a halted batch up again, and returns the counts of its rows before that point. The row that
// halted it is judged once more, unless someone has dealt with it.
Counts resume(Transaction& transaction, const ledger::Batch& batch, MergeScope& scope) {
  if (!batch.halted_at) return {};
  Counts before = batch.counts;
  before.received -= std::exchange(before[Fate::halted], 0);
  before.lost = 0;
  scope.first_line = *batch.halted_at + 1;
  std::vector<std::int64_t> reopened;
  ledger::select_entries(transaction, "batch_id = ? AND line = ? AND state = 'open'",
                         {batch.id, batch.halted_at}, [&](const ledger::Entry& entry) {
                           reopened.push_back(entry.id);
                           --before[entry.fate];
                           --before.received;
                           --scope.first_line;
                         });
  ledger::close_entries(transaction, reopened, "replayed");
  return before;
}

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

Screen Release::screen(Screen usual) const {
  if (!to_quarantine) return usual;
  return [this](const Chunk& chunk, Verdict& verdict) {
    const std::string message = "its batch was sent to quarantine: " + why;
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (verdict.removal(row)) verdict.refuse_removal(row, message);
      verdict.reject(row, {"", "released", message});
    }
    verdict.close();
  };
}

bool Release::sets_aside(Cause cause) const {
  return to_quarantine && cause != Cause::rejected && cause != Cause::schema && cause != Cause::halt;
}

Hold JudgedBatch::with_samples(Hold hold) const {
  constexpr std::size_t samples_max = 5;
  constexpr std::size_t sample_bytes_max = 2000;
  const bool may_show = std::ranges::none_of(table.settings.subject.columns, &Column::sensitive);
  hold.lost = lost;
  if (!sifted.readable || sifted.quarantined == 0) return hold;
  intake.for_each_rejected([&](const Intake::Rejected& row) {
    if (hold.samples.size() < samples_max && row.fate == Fate::quarantined)
      hold.samples.push_back({row.line, std::string(row.reasons),
                              may_show ? printable(row.raw.substr(0, sample_bytes_max)) : ""});
  });
  return hold;
}

void BatchOutcome::add_to(Report& report, TableReport& result) const {
  result.counts += counts;
  result.reasons.add(reasons);
  report_batch_checks(checks, report);
  if (hold) result.holds.push_back(*hold);
  result.batches.committed += kind == Kind::committed ? 1 : 0;
  result.batches.held += kind == Kind::held ? 1 : 0;
  result.batches.unchanged += kind == Kind::unchanged ? 1 : 0;
}

bool BatchWriter::enter(Transaction& transaction) {
  ledger::verify_current(transaction, to.table.entry);
  batch.generation = to.table.entry.generation;
  if (judged_ != nullptr) {
    batch.header = judged_->sifted.header;
    batch.marks_in_doubt = judged_->sifted.marks_in_doubt;
  }
  return open(transaction);
}

std::unique_ptr<Transaction> BatchWriter::begin() {
  auto transaction = to.store.write_table(to.table.settings.subject.target);
  return enter(*transaction) ? std::move(transaction) : nullptr;
}

bool BatchWriter::seal(Transaction& transaction, BatchOutcome& outcome) {
  if (!source_unchanged()) return false;
  if (judged_ != nullptr && release == nullptr) outcome.checks = judged_->sifted.checks;
  if (outcome.hold) outcome.hold->of_topic = batch.of_topic();
  ledger::record_checks(transaction, to.run_id, outcome.checks);
  stop_if_interrupted();
  return true;
}

void BatchWriter::announce(const BatchOutcome& outcome) const {
  to.session.observer.notice(batch_notice(outcome, to.table.settings.subject.name, batch.name));
}

BatchOutcome BatchWriter::commit(Transaction& transaction, BatchOutcome outcome) {
  if (!seal(transaction, outcome)) return {BatchOutcome::Kind::changing};
  transaction.commit();
  announce(outcome);
  return outcome;
}

Merged BatchWriter::merge(Transaction& transaction, MergeScope scope) {
  watch(scope);
  Merged merged = apply_intake(transaction, to.table, batch, judged_->intake, judged_->sifted,
                               std::move(scope), to.session);
  merged.reasons.add(judged_->sifted.reasons);
  merged.counts.lost = judged_->lost;
  return merged;
}

std::optional<BatchOutcome> BatchWriter::write_within(Transaction& transaction) {
  if (judged_->sifted.hold || !enter(transaction) || batch.halted_at || hold_before_merge(transaction))
    return std::nullopt;
  Merged merged = merge(transaction, {});
  const bool halts = to.table.settings.on_error == OnError::halt && merged.counts.rejected() != 0;
  if (halts || hold_after_merge(merged)) return std::nullopt;
  BatchOutcome outcome = close(transaction, std::move(merged), MergeScope::no_end, {});
  return seal(transaction, outcome) ? std::optional(std::move(outcome)) : std::nullopt;
}

std::optional<BatchOutcome> BatchWriter::hold(Hold hold) {
  if (judged_ != nullptr) hold = judged_->with_samples(std::move(hold));
  const auto transaction = begin();
  if (!transaction) return std::nullopt;
  Counts counts = Counts::all_halted(batch.halted_at      ? batch.counts[Fate::halted]
                                     : judged_ != nullptr ? judged_->sifted.received
                                                          : 0);
  counts.lost = hold.lost;
  hold.has_rows = judged_ != nullptr && judged_->sifted.readable;
  // What a halted batch has written stays written.
  if (batch.halted_at) hold.evidence = ledger::recount_reasons(*transaction, batch);
  ledger::stop_batch(*transaction, batch, batch.halted_at ? batch.counts : counts, hold);
  return commit(*transaction, {BatchOutcome::Kind::held, counts, {}, std::move(hold)});
}

std::optional<BatchOutcome> BatchWriter::write() {
  if (judged_->sifted.hold && release == nullptr) return hold(*judged_->sifted.hold);
  return write_up_to(MergeScope::no_end);
}

std::optional<BatchOutcome> BatchWriter::write_up_to(std::int64_t last_line) {
  auto transaction = begin();
  if (!transaction) return std::nullopt;
  const auto hold_instead = [&](Hold reason) {
    transaction.reset();
    if (release != nullptr) throw Error(ErrorKind::usage, reason.message, {batch.name});
    return hold(std::move(reason));
  };
  if (batch.halted_at && batch.counts.received != judged_->sifted.received)
    return hold_instead(
        {Cause::halt,
         "it now reads as other rows than when it was halted; restore the source's settings, or discard it",
         batch.name});
  if (auto reason = hold_before_merge(*transaction)) return hold_instead(std::move(*reason));

  MergeScope scope{.last_line = last_line, .is_whole_file = release == nullptr || !release->to_quarantine};
  const Counts before = resume(*transaction, batch, scope);
  const bool halts = to.table.settings.on_error == OnError::halt && release == nullptr;
  if (halts)
    judged_->intake.for_each_rejected([&](const Intake::Rejected& row) {
      if (row.fate == Fate::quarantined && row.line >= scope.first_line)
        scope.last_line = std::min(scope.last_line, row.line);
    });
  Merged merged = merge(*transaction, scope);
  // Rows meet the store in the order of their keys, so only now is it known which line is the first bad one.
  if (halts && merged.first_rejected.value_or(scope.last_line) < scope.last_line) {
    transaction.reset();
    return write_up_to(*merged.first_rejected);
  }
  if (auto tripped = hold_after_merge(merged); tripped && release == nullptr)
    return hold_instead(std::move(*tripped));
  return commit(*transaction, close(*transaction, std::move(merged), scope.last_line, before));
}

BatchOutcome BatchWriter::close(Transaction& transaction, Merged merged, std::int64_t last_line,
                                Counts counts) {
  counts += merged.counts;
  invariant(counts.received == judged_->sifted.received, "each row of a resumed batch is counted once");
  batch.failures = counts[Fate::unverified] != 0 ? 1 : 0;
  written(transaction);
  if (release != nullptr)
    ledger::record_decision(transaction, batch.id,
                            release->to_quarantine ? "release to quarantine" : "release",
                            merged.counts.received, release->why);
  if (batch.halted_at || last_line != MergeScope::no_end)
    merged.reasons = ledger::recount_reasons(transaction, batch);

  BatchOutcome outcome{BatchOutcome::Kind::committed, merged.counts, merged.reasons};
  if (last_line == MergeScope::no_end) {
    batch.halted_at.reset();
    settle(transaction, counts, merged, outcome);
  } else {
    batch.halted_at = last_line;
    outcome.kind = BatchOutcome::Kind::held;
    outcome.hold = {Cause::halt,
                    fmt::format("{} {} is bad, and {} after it", batch.of_topic() ? "offset" : "line",
                                last_line, counted(counts[Fate::halted], "row waits", "rows wait")),
                    batch.name, merged.reasons};
    ledger::stop_batch(transaction, batch, counts, *outcome.hold);
  }
  return outcome;
}

}  // namespace elek
