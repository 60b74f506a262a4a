#include "load/file_loader.h"

#include <fmt/format.h>
#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/changes.h"
#include "ledger/checks.h"
#include "load/apply.h"
#include "load/breaker.h"
#include "load/pending.h"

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

Screen rejecting_all(const std::string& why) {
  return [&why](const Chunk& chunk, Verdict& verdict) {
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      verdict.reject(row, {"", "released", "its batch was sent to quarantine: " + why});
    verdict.close();
  };
}
}  // namespace

struct FileLoader::Attempt {
  const SourceFile& file;
  ledger::FilePosition& position;
  ledger::Batch batch;
  const Sifted* sifted = nullptr;
  const Release* release = nullptr;
};

FileLoader::FileLoader(Store& store, const LoadedTable& table, std::int64_t run_id, Screen screen,
                       Session& session)
    : store_(store),
      table_(table),
      settings_(table.settings),
      run_id_(run_id),
      screen_(std::move(screen)),
      session_(session),
      sifter_(settings_.input, settings_.subject.name, session) {}

ledger::Batch FileLoader::describe(const SourceFile& file) const {
  ledger::Batch batch{.table_id = table_.entry.id, .name = file.name, .generation = table_.entry.generation};
  const Window window = settings_.subject.window.value_or(Window{});
  if (file.date) batch.file_date = file.date->start;
  batch.arrival = file.date ? window.from_given(file.date->start) : window.zone.wall(file.modified);
  batch.covers_until = file.date ? window.from_given(file.date->end) : batch.arrival;
  return batch;
}

FileOutcome FileLoader::load(const SourceFile& file, ledger::FilePosition position) {
  for (;;)
    if (auto outcome = try_load(file, position)) return std::move(*outcome);
}

FileOutcome FileLoader::load_missing(const SourceFile& file, ledger::FilePosition position) {
  const JudgedFile judged(table_, table_.plan_intake(store_, 0), sifter_, nullptr, file.name, {},
                          session_.resources);
  Attempt attempt{file, position, describe(file), &judged.sifted};
  attempt.batch.digest = missing_digest;
  return hold(attempt, *judged.sifted.hold).value_or(FileOutcome{FileOutcome::Kind::unchanged});
}

std::optional<FileOutcome> FileLoader::try_load(const SourceFile& file, ledger::FilePosition& position) {
  Attempt attempt{file, position, describe(file)};
  std::optional<File> opened;
  try {
    opened = settings_.files.folder->open(file.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    attempt.batch.digest = "unreadable";
    if (position.settled_digest == attempt.batch.digest) return FileOutcome{FileOutcome::Kind::unchanged};
    return hold(attempt, file_hold(error, file.name));
  }
  attempt.batch.digest = digest_for(settings_, *opened);
  if (attempt.batch.digest == position.settled_digest && !position.partly_written)
    return FileOutcome{settings_.files.folder->unchanged(file) ? FileOutcome::Kind::unchanged
                                                               : FileOutcome::Kind::changing};

  JudgedFile judged(table_, table_.plan_intake(store_, position.id), sifter_, &*opened, file.name, screen_,
                    session_.resources);
  attempt.sifted = &judged.sifted;
  if (judged.sifted.hold) return hold(attempt, judged.with_samples(*judged.sifted.hold));
  return write(attempt, judged, MergeScope::no_end);
}

FileOutcome FileLoader::release(const ledger::Batch& stopped, const Release& release) {
  const auto refuse = [&](const std::string& why, const char* hint) {
    return Error(ErrorKind::usage, why, {stopped.name}, hint);
  };
  const auto file = settings_.files.folder->examine(stopped.name);
  if (!file)
    throw refuse("the file is not there, so nothing can be loaded", "put it in place, or use elek discard");
  const File opened = settings_.files.folder->open(stopped.name);
  const Error changed = refuse("it has changed since it was stopped", "let elek run judge it first");
  if (digest_for(settings_, opened) != stopped.digest) throw Error(changed);

  JudgedFile judged(table_, table_.plan_intake(store_, stopped.file_id), sifter_, &opened, stopped.name,
                    release.to_quarantine ? rejecting_all(release.why) : screen_, session_.resources);
  if (!judged.sifted.readable || (judged.sifted.ambiguous && !release.to_quarantine))
    throw refuse("its rows cannot be read: " + judged.sifted.hold->message,
                 "mend the file, or use elek discard");
  const Cause cause = ledger::read_hold(*store_.read(), stopped.id).cause;
  ledger::FilePosition position = ledger::file_position(*store_.read(), stopped.table_id, stopped.name);
  Attempt attempt{*file, position, stopped, &judged.sifted, &release};
  attempt.batch.generation = table_.entry.generation;
  attempt.batch.set_aside =
      release.to_quarantine && cause != Cause::rejected && cause != Cause::schema && cause != Cause::halt;
  auto outcome =
      position.stopped_id == stopped.id ? write(attempt, judged, MergeScope::no_end) : std::nullopt;
  if (!outcome || outcome->kind == FileOutcome::Kind::changing) throw Error(changed);
  return std::move(*outcome);
}

std::unique_ptr<Transaction> FileLoader::open_batch(Attempt& attempt) {
  auto transaction = store_.write_table(settings_.subject.target);
  const ledger::FilePosition started_from = std::exchange(
      attempt.position, ledger::file_position(*transaction, table_.entry.id, attempt.file.name));
  if (attempt.position.settled_id != started_from.settled_id) return nullptr;
  if (attempt.release != nullptr && attempt.position.stopped_id != started_from.stopped_id) return nullptr;
  ledger::verify_current(*transaction, table_.entry);
  if (attempt.sifted != nullptr) {
    attempt.batch.header = attempt.sifted->header;
    attempt.batch.marks_in_doubt = attempt.sifted->marks_in_doubt;
  }
  ledger::open_batch(*transaction, attempt.position, run_id_, attempt.batch);
  return transaction;
}

FileOutcome FileLoader::commit(Transaction& transaction, const Attempt& attempt, FileOutcome outcome) {
  if (attempt.batch.digest != missing_digest && !settings_.files.folder->unchanged(attempt.file))
    return {FileOutcome::Kind::changing};
  if (attempt.sifted != nullptr && attempt.release == nullptr) outcome.checks = attempt.sifted->checks;
  ledger::record_checks(transaction, run_id_, outcome.checks);
  stop_if_interrupted();
  transaction.commit();
  return outcome;
}

std::optional<FileOutcome> FileLoader::hold(Attempt& attempt, Hold hold) {
  const auto transaction = open_batch(attempt);
  if (!transaction) return std::nullopt;
  const ledger::Batch& batch = attempt.batch;
  Counts counts = Counts::all_halted(batch.halted_at             ? batch.counts[Fate::halted]
                                     : attempt.sifted != nullptr ? attempt.sifted->received
                                                                 : 0);
  counts.lost = hold.lost;
  hold.has_rows = attempt.sifted != nullptr && attempt.sifted->readable;
  // What a halted batch has written stays written.
  if (batch.halted_at) hold.evidence = ledger::recount_reasons(*transaction, batch);
  ledger::stop_batch(*transaction, batch, batch.halted_at ? batch.counts : counts, hold);
  return commit(*transaction, attempt, {FileOutcome::Kind::held, counts, {}, std::move(hold)});
}

std::optional<Hold> FileLoader::hold_before_merge(Transaction& transaction, const Attempt& attempt,
                                                  const JudgedFile& judged) const {
  const ledger::Batch& batch = attempt.batch;
  const bool keyless = table_.layout.keyless();
  if (batch.halted_at && batch.counts.received != judged.sifted.received)
    return Hold{
        Cause::halt,
        "it now reads as other rows than when it was halted; restore the source's settings, or discard it",
        batch.name};
  if (keyless && judged.sifted.unverified != 0 &&
      (batch.version > 1 || settings_.merge.replace == Replace::table))
    throw Error(
        ErrorKind::unavailable,
        "the validator is down, and without a key elek cannot tell which stored rows this file still has",
        {batch.name}, "run again");
  const bool set_aside = attempt.release != nullptr && attempt.release->to_quarantine;
  auto moved = set_aside ? std::nullopt : judged.scales.enter(transaction, batch);
  if (attempt.release != nullptr) return std::nullopt;
  if (const auto twin = keyless && settings_.merge.replace != Replace::table
                            ? ledger::file_with_digest(transaction, batch)
                            : std::nullopt)
    return Hold{Cause::file,
                fmt::format("it has the same bytes as {}, and without a key its rows would count twice",
                            printable(*twin)),
                batch.name};
  return settings_.on_error == OnError::breaker ? moved : std::nullopt;
}

std::optional<FileOutcome> FileLoader::write(Attempt& attempt, JudgedFile& judged, std::int64_t last_line) {
  auto transaction = open_batch(attempt);
  if (!transaction) return std::nullopt;
  const ledger::Batch& batch = attempt.batch;
  const auto hold_instead = [&](Hold reason) {
    transaction.reset();
    if (attempt.release != nullptr) throw Error(ErrorKind::usage, reason.message, {batch.name});
    return hold(attempt, judged.with_samples(std::move(reason)));
  };
  if (auto reason = hold_before_merge(*transaction, attempt, judged)) return hold_instead(std::move(*reason));

  MergeScope scope{.last_line = last_line,
                   .is_whole_file = attempt.release == nullptr || !attempt.release->to_quarantine};
  const Counts before = resume(*transaction, batch, scope);
  const bool halts = settings_.on_error == OnError::halt && attempt.release == nullptr;
  if (halts)
    judged.intake.for_each_rejected([&](const Intake::Rejected& row) {
      if (row.fate == Fate::quarantined && row.line >= scope.first_line)
        scope.last_line = std::min(scope.last_line, row.line);
    });
  Merged merged = apply_intake(*transaction, table_, batch, judged.intake, judged.sifted, scope, session_);
  // Rows meet the store in the order of their keys, so only now is it known which line is the first bad one.
  if (halts && merged.first_rejected.value_or(scope.last_line) < scope.last_line) {
    transaction.reset();
    return write(attempt, judged, *merged.first_rejected);
  }
  merged.reasons.add(judged.sifted.reasons);
  merged.counts.lost = judged.lost;
  if (attempt.release == nullptr)
    if (auto tripped = trip_breaker(settings_, batch.name, merged.counts, merged.reasons, merged.replaceable))
      return hold_instead(std::move(*tripped));
  return close_batch(*transaction, attempt, judged, std::move(merged), scope, before);
}

FileOutcome FileLoader::close_batch(Transaction& transaction, Attempt& attempt, const JudgedFile& judged,
                                    Merged merged, const MergeScope& scope, Counts counts) {
  ledger::Batch& batch = attempt.batch;
  counts += merged.counts;
  invariant(counts.received == judged.sifted.received, "each row of a resumed batch is counted once");
  batch.failures = counts[Fate::unverified] != 0 ? 1 : 0;
  // An undated name such as latest.csv may hold other rows each time, unless it replaces its own.
  const bool replaces = settings_.merge.replace != Replace::none;
  if (batch.version > 1 && (batch.file_date || replaces))
    ledger::supersede_quarantine(transaction, batch, replaces);
  if (attempt.release != nullptr)
    ledger::record_decision(transaction, batch.id,
                            attempt.release->to_quarantine ? "release to quarantine" : "release",
                            merged.counts.received, attempt.release->why);
  if (batch.halted_at || scope.last_line != MergeScope::no_end)
    merged.reasons = ledger::recount_reasons(transaction, batch);

  if (scope.last_line != MergeScope::no_end) {
    batch.halted_at = scope.last_line;
    Hold halt{Cause::halt,
              fmt::format("line {} is bad, and {} after it", scope.last_line,
                          counted(counts[Fate::halted], "row waits", "rows wait")),
              batch.name, merged.reasons};
    ledger::stop_batch(transaction, batch, counts, halt);
    return commit(transaction, attempt,
                  {FileOutcome::Kind::held, merged.counts, std::move(merged.reasons), std::move(halt)});
  }
  batch.halted_at.reset();
  ledger::commit_batch(transaction, batch, counts, merged.reasons, attempt.file.stamp);
  ledger::note_arrival(transaction, settings_.subject.target, batch.covers_until);
  if (merged.newer_snapshot)
    session_.report.warn(
        fmt::format("{} comes before the snapshot {} by date and name, so it changes nothing", batch.name,
                    *merged.newer_snapshot));
  FileOutcome outcome{FileOutcome::Kind::committed, merged.counts, std::move(merged.reasons)};
  if (batch.version > 1 && counts.rejected() != 0 && attempt.release == nullptr &&
      ledger::inherit_fixes(transaction, batch, run_id_))
    outcome.with_fixes = batch;
  return commit(transaction, attempt, std::move(outcome));
}

}  // namespace elek
