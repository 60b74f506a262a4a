#include "batch/writing/batch_writer.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/breaker/batch_breaker.h"
#include "batch/merging/merger.h"
#include "ledger/publishing/checks.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/quarantine/succession.h"
#include "types/line.h"

namespace elek {
namespace {

// Takes a halted batch up again, and returns the counts of its rows before that point. The row that
// halted it is judged once more, unless someone has dealt with it.
Counts resume(LedgerPort& ledger, const ledger::Batch& batch, MergeScope& scope) {
  if (!batch.halted_at) return {};
  Counts before = batch.counts;
  before.received -= std::exchange(before[Fate::halted], 0);
  before.lost = 0;
  scope.first_line = *batch.halted_at + 1;
  std::vector<std::int64_t> reopened;
  ledger::select_entries(ledger, batch.id, {.after_line = *batch.halted_at - 1},
                         [&](const ledger::Entry& entry) {
                           reopened.push_back(entry.line);
                           --before[entry.fate];
                           --before.received;
                           --scope.first_line;
                         });
  ledger::close_as_replayed(ledger, batch.id, reopened);
  return before;
}

// The first few rejected rows.
std::vector<Hold::Sample> samples_of(const StagedBatch& staged, const TableSettings& table) {
  constexpr std::size_t samples_max = 5;
  constexpr std::size_t sample_bytes_max = 2000;
  const bool may_show = !table.input.masking;
  std::vector<Hold::Sample> samples;
  staged.for_each_rejected([&](const StagedBatch::Rejected& row) {
    if (samples.size() < samples_max && row.fate == Fate::quarantined)
      samples.push_back({record_line(row.line), std::string(row.reasons),
                         may_show ? printable(row.raw.substr(0, sample_bytes_max)) : ""});
  });
  return samples;
}

// What the judge has repaired counts only if a repaired row was merged.
Repairs repairs_of(const Counts& counts, const Judgement& judgement) {
  return counts.repaired != 0 ? judgement.repairs : Repairs();
}

}  // namespace

BatchWriter::BatchWriter(Destination to, PendingBatch& batch, const Release* release)
    : to_(to), batch_(batch), release_(release) {
  if (!batch.breaker) batch.breaker = std::make_unique<BatchBreaker>(settings_);
  if (release != nullptr && release->to_quarantine) batch.rows = MergeScope::Rows::doubted;
  entry_.source_id = to.table.entry.source_id;
  entry_.sender = settings_.sender;
}

bool BatchWriter::halts() const {
  return settings_.on_error == OnError::halt && release_ == nullptr && !is_retry();
}

bool BatchWriter::may_have_more_to_tell() const {
  const std::array causes{Cause::rejected, Cause::check, Cause::manifest};
  return judgement_.readable && !is_retry() && entry_.kind != BatchKind::range &&
         judgement_.unverified == 0 && std::ranges::contains(causes, judgement_.hold->cause);
}

bool BatchWriter::read(const BatchJudge& judge) {
  judge_ = &judge;
  return read_with(judge);
}

bool BatchWriter::read_with(const BatchJudge& judge) {
  erasures_ = to_.table.learn_of_erasures(to_.store);
  batch_.prepare();
  StagedBatch::Plan plan = StagedBatch::plan_for(to_.table, to_.store, entry_.file_id);
  // A log may leave values out of a later change of the key.
  plan.keeps_rejected_keys |= entry_.kind != BatchKind::file && !plan.layout.keyless();
  staged_.emplace(std::move(plan), to_.session.resources);
  ChunkSinks sinks({&*staged_, is_retry() ? nullptr : &observations_});
  observations_.begin();
  std::optional<Judgement> judgement = batch_.read(judge, sinks);
  if (!judgement) return false;
  judgement_ = std::move(*judgement);
  is_outdated_ = false;
  if (is_retry()) return true;
  entry_.generation = to_.table.entry.generation;
  entry_.header = judgement_.header;
  entry_.doubts = judgement_.doubts;
  entry_.extras.last_line = judgement_.last_line;
  if (!judgement_.hold) judgement_.hold = batch_.breaker->after_judging(entry_.name, judgement_);
  return true;
}

bool BatchWriter::claim(Transaction& transaction) {
  is_outdated_ = is_outdated_ || to_.table.erasures != erasures_ || !batch_.claim(transaction);
  return !is_outdated_;
}

std::optional<BatchOutcome> BatchWriter::write() {
  return to_.store.with_enough_memory([this] { return write_once(); });
}

std::optional<BatchOutcome> BatchWriter::write_once() {
  if (judgement_.hold && release_ == nullptr && !may_have_more_to_tell()) return hold(*judgement_.hold);
  if (!is_retry()) return write_up_to(MergeScope::no_end);
  const auto transaction = to_.write_current();
  if (!claim(*transaction)) return std::nullopt;
  Gate gate(*transaction, to_.table, to_.session.resources);
  const Profile profile = settings_.replaces_records() ? Profile::read(*transaction, to_.table) : Profile();
  const Merged merged = merge(gate, {batch_.rows}, &profile);
  batch_.advance(*transaction, merged);
  BatchOutcome outcome{
      .counts = merged.counts, .reasons = merged.reasons, .repairs = repairs_of(merged.counts, judgement_)};
  ledger::add_repairs(*transaction, entry_.id, outcome.repairs);
  gate.finish();
  return commit(*transaction, std::move(outcome));
}

std::optional<BatchOutcome> BatchWriter::write_up_to(std::int64_t last_line) {
  auto transaction = to_.write_current();
  Profile profile = Profile::read(*transaction, to_.table);
  if (needs_doubts(profile)) {
    transaction.reset();
    return read_with(judge_->with(entry_.doubts)) ? write_once() : std::nullopt;
  }
  if (!claim(*transaction)) return std::nullopt;
  std::optional<Gate> gate;
  const auto roll_back = [&] {
    gate.reset();
    transaction.reset();
  };
  const auto hold_instead = [&](Hold found) {
    roll_back();
    if (release_ != nullptr) throw Error(ErrorKind::usage, found.message, {entry_.name});
    return hold(std::move(found));
  };
  if (entry_.halted_at && entry_.counts.received != judgement_.received)
    return hold_instead(
        {Cause::halt,
         "it now reads as other rows than when it was halted; restore the source's settings, or discard it",
         entry_.name});
  std::optional<Hold> reason = release_ == nullptr ? judgement_.hold : std::nullopt;
  const std::optional<Hold> signs = hold_before_merging(*transaction, &profile);
  add_reason(reason, signs);
  // Only a merge shows what it would delete.
  if (reason && (settings_.merge.replace == Replace::none ||
                 (settings_.merge.replace == Replace::file && entry_.version <= 1) || entry_.halted_at))
    return hold_instead(std::move(*reason));

  MergeScope scope{.rows = batch_.rows, .last_line = last_line};
  const Counts before = resume(*transaction, entry_, scope);
  if (halts() && !reason)
    staged_->for_each_rejected([&](const StagedBatch::Rejected& row) {
      if (row.fate == Fate::quarantined && row.line >= scope.first_line)
        scope.last_line = std::min(scope.last_line, row.line);
    });
  Merged merged = merge(gate.emplace(*transaction, to_.table, to_.session.resources), scope, &profile);
  // Rows meet the store in the order of their keys, so only now is it known which line is the first bad one.
  if (halts() && !reason && merged.first_rejected.value_or(scope.last_line) < scope.last_line) {
    roll_back();
    return write_up_to(*merged.first_rejected);
  }
  std::optional<Hold> later = hold_after_merging(*gate, &profile, merged);
  // The breaker has counted the rejects again.
  if (reason && later && reason->cause == Cause::rejected && later->cause == Cause::rejected)
    reason = std::exchange(later, signs);
  add_reason(reason, std::move(later));
  if (reason) return hold_instead(std::move(*reason));
  if (inspection_.has_moved_batch) {
    roll_back();
    return write_up_to(last_line);
  }
  BatchOutcome outcome = record(*gate, std::move(merged), scope.last_line, before);
  gate->finish();
  profile.write(*transaction, entry_.source_id);
  return commit(*transaction, std::move(outcome));
}

std::optional<BatchOutcome> BatchWriter::write_within(Gate& gate, Profile* profile) {
  if (judgement_.hold || (profile != nullptr && needs_doubts(*profile)) || !claim(gate.transaction) ||
      entry_.halted_at || hold_before_merging(gate.transaction, profile))
    return std::nullopt;
  Merged merged = merge(gate, {batch_.rows}, profile);
  if ((halts() && merged.counts.rejected() != 0) || hold_after_merging(gate, profile, merged) ||
      inspection_.has_moved_batch)
    return std::nullopt;
  BatchOutcome outcome = record(gate, std::move(merged), MergeScope::no_end, {});
  return seal(gate.transaction, outcome) ? std::optional(std::move(outcome)) : std::nullopt;
}

std::optional<BatchOutcome> BatchWriter::write_within(CommitGroup& group) {
  const auto forget = [](Novelty* novelty) { *novelty = {}; };
  const std::unique_ptr<Novelty, decltype(forget)> at_exit(&(batch_.novelty = group.next()), forget);
  return write_within(group.gate(), &group.profile());
}

BatchOutcome BatchWriter::write_reloaded(const ledger::Batch& earlier) {
  const auto transaction = to_.write_current();
  Profile profile = Profile::read(*transaction, to_.table);
  ledger::open_reloaded(*transaction, earlier, to_.run_id, entry_);
  Gate gate(*transaction, to_.table, to_.session.resources);
  inspection_.take_as_usual(profile);
  // The manifest that told of them may be gone.
  if (earlier.counts.lost != 0)
    judgement_.lost =
        std::max(judgement_.lost, earlier.counts.lost + earlier.counts.received - judgement_.received);
  Merged merged = merge(gate, {batch_.rows}, &profile);
  std::optional<Hold> hold = judgement_.hold;
  add_reason(hold, batch_.breaker->after_merging(entry_.name, merged));
  BatchOutcome outcome = record(gate, std::move(merged), MergeScope::no_end, {});
  gate.finish();
  profile.write(*transaction, entry_.source_id);
  transaction->commit();
  outcome.hold = std::move(hold);
  return outcome;
}

std::optional<BatchOutcome> BatchWriter::hold(Hold hold) {
  hold.lost = judgement_.lost;
  hold.has_rows = judgement_.readable;
  if (judgement_.readable && judgement_.quarantined != 0) hold.samples = samples_of(*staged_, settings_);
  const auto transaction = to_.write_current();
  if (!claim(*transaction) || !batch_.stop(*transaction)) return std::nullopt;
  Counts counts = Counts::all_halted(entry_.halted_at ? entry_.counts[Fate::halted] : judgement_.received);
  counts.lost = hold.lost;
  // What a halted batch has written stays written.
  if (entry_.halted_at) hold.evidence = ledger::recount_reasons(*transaction, entry_);
  ledger::stop_batch(*transaction, entry_, entry_.halted_at ? entry_.counts : counts, hold);
  return commit(*transaction, {counts, {}, std::move(hold)});
}

bool BatchWriter::needs_doubts(const Profile& profile) {
  if (batch_.rows != MergeScope::Rows::sent) return false;
  entry_.doubts = entry_.doubts | inspection_.doubts(profile);
  return entry_.doubts != judgement_.doubts && judgement_.marks.has_taken(entry_.doubts);
}

std::optional<Hold> BatchWriter::hold_before_merging(LedgerPort& ledger, Profile* profile) {
  const bool keyless = to_.table.layout.keyless();
  const bool is_snapshot = settings_.merge.replace == Replace::table;
  if (keyless && judgement_.unverified != 0 && (entry_.version > 1 || is_snapshot))
    throw Error(
        ErrorKind::unavailable,
        "the validator is down, and without a key elek cannot tell which stored rows this file still has",
        {entry_.name}, "run again");
  if (profile == nullptr) return std::nullopt;
  batch_.consult(*profile);
  return batch_.rows == MergeScope::Rows::sent
             ? inspection_.before_merging(ledger, *profile, batch_.novelty.has_new_digest)
             : std::nullopt;
}

std::optional<Hold> BatchWriter::hold_after_merging(Gate& gate, Profile* profile, const Merged& merged) {
  std::optional<Hold> hold;
  if (profile != nullptr && batch_.rows == MergeScope::Rows::sent)
    hold = inspection_.after_merging(gate.transaction, *profile, merged, gate.log.batches);
  if (inspection_.has_moved_batch) return std::nullopt;
  std::optional<Hold> tripped = batch_.breaker->after_merging(entry_.name, merged);
  if (!tripped || release_ != nullptr) return hold;
  add_reason(tripped, std::move(hold));
  return tripped;
}

Merged BatchWriter::merge(Gate& gate, MergeScope scope, const Profile* profile) {
  if (profile != nullptr) scope.record_columns = profile->record_columns;
  inspection_.direct(scope);
  return merge_batch(gate, batch_, *staged_, judgement_, scope, to_.session);
}

BatchOutcome BatchWriter::record(Gate& gate, Merged merged, std::int64_t last_line, Counts counts) {
  LedgerPort& ledger = gate.transaction;
  counts += merged.counts;
  invariant(counts.received == judgement_.received + merged.swept,
            "each row of a resumed batch is counted once");
  entry_.failures = counts[Fate::unverified] != 0 ? 1 : 0;
  if (entry_.kind == BatchKind::file) entry_.extras.landmarks = std::move(merged.landmarks.text);
  to_.session.report.warn_of(inspection_.warnings);
  if (release_ != nullptr)
    ledger::record_decision(ledger, entry_.id, release_->to_quarantine ? "release to quarantine" : "release",
                            merged.counts.received, release_->why);
  if (entry_.halted_at || last_line != MergeScope::no_end)
    merged.reasons = ledger::recount_reasons(ledger, entry_);

  BatchOutcome outcome{merged.counts, merged.reasons};
  if (last_line == MergeScope::no_end) {
    entry_.halted_at.reset();
    outcome.repairs = repairs_of(counts, judgement_);
    ledger::commit_batch(ledger, entry_, counts, merged.reasons, outcome.repairs);
    // A topic has come only as far as its slowest partition.
    if (entry_.kind != BatchKind::range) gate.note_arrival(entry_.covers_until);
  } else {
    entry_.halted_at = last_line;
    outcome.hold = {
        Cause::halt,
        fmt::format("{} {} is bad, and {} after it", traits_of(entry_.kind).row_place, record_line(last_line),
                    counted(counts[Fate::halted], "row waits", "rows wait")),
        entry_.name, merged.reasons};
    ledger::stop_batch(ledger, entry_, counts, *outcome.hold);
  }
  if (entry_.version > 1 || (entry_.is_whole && !outcome.hold))
    ledger::supersede_entries(ledger, entry_, settings_.merge.replace);
  if (entry_.extras.reloaded_batch != 0) {
    batch_.keep_envelopes(ledger);
    return outcome;
  }
  outcome.has_fixes = entry_.version > 1 && !outcome.hold && counts.rejected() != 0 && release_ == nullptr &&
                      ledger::inherit_fixes(ledger, entry_, to_.run_id);
  batch_.advance(ledger, merged);
  if (merged.unrestored != 0)
    to_.session.report.warn(
        fmt::format("{} no longer has {}, now deleted; earlier files may have had them, but the ledger kept "
                    "nothing of those for replace: file",
                    entry_.name, counted(merged.unrestored, "key")));
  if (merged.newer_snapshot && !outcome.hold)
    to_.session.report.warn(
        fmt::format("{} comes before the snapshot {} by date and name, so it changes nothing", entry_.name,
                    *merged.newer_snapshot));
  return outcome;
}

bool BatchWriter::seal(LedgerPort& ledger, BatchOutcome& outcome) {
  if (!batch_.is_intact()) return false;
  if (release_ == nullptr && !is_retry()) outcome.checks = judgement_.checks;
  for (CheckResult& check : outcome.checks) check.sender = entry_.sender;
  if (outcome.hold) outcome.hold->kind = entry_.kind;
  if (outcome.hold) outcome.hold->sender = entry_.sender;
  ledger::record_checks(ledger, to_.run_id, outcome.checks);
  stop_if_interrupted();
  return true;
}

std::optional<BatchOutcome> BatchWriter::commit(Transaction& transaction, BatchOutcome outcome) {
  if (!seal(transaction, outcome)) return std::nullopt;
  transaction.commit();
  return outcome;
}

}  // namespace elek
