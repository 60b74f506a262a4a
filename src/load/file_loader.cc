#include "load/file_loader.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/unicode.h"
#include "ledger/changes.h"
#include "ledger/checks.h"
#include "ledger/runs.h"
#include "load/breaker.h"
#include "load/pending.h"

namespace elek {

struct FileLoader::Attempt {
  const SourceFile& file;
  ledger::FilePosition& position;
  ledger::Batch batch;
  Sifted sifted;
};

FileLoader::FileLoader(Store& store, const LoadedTable& table, std::int64_t run_id, Session& session)
    : store_(store),
      table_(table),
      settings_(table.settings),
      run_id_(run_id),
      session_(session),
      sifter_(settings_.input, settings_.subject.name, session) {}

ledger::Batch FileLoader::describe(const SourceFile& file) const {
  ledger::Batch batch{.table_id = table_.entry.id, .name = file.name, .generation = table_.entry.generation};
  if (file.date) {
    batch.file_date = batch.arrival = file.date->start;
    batch.covers_until = file.date->end;
  } else {
    const auto& window = settings_.subject.window;
    batch.arrival = batch.covers_until = window ? window->zone.wall(file.modified) : file.modified;
  }
  return batch;
}

Intake::Plan FileLoader::plan_intake(const ledger::FilePosition& position) {
  const RowLayout& layout = table_.layout;

  Intake::Plan plan{layout, table_.may_reject_later(),
                    settings_.merge.replace != Replace::none && !layout.keyless()};
  if (!layout.keyless()) return plan;
  // Columns gained since the file was first loaded are no part of its rows' identity.
  std::int64_t generation = table_.entry.generation;
  if (position.settled_id != 0 && settings_.merge.replace != Replace::table)
    generation = ledger::first_generation(*store_.read(), position.id).value_or(generation);
  for (const RowLayout::Slot& slot : layout.compared())
    if (table_.entry.column_generations[slot.source] <= generation)
      plan.hashed.push_back(layout.slot_of(slot.source));
  return plan;
}

FileOutcome FileLoader::load(const SourceFile& file, ledger::FilePosition position) {
  for (;;)
    if (auto outcome = try_load(file, position)) return std::move(*outcome);
}

std::optional<FileOutcome> FileLoader::try_load(const SourceFile& file, ledger::FilePosition& position) {
  Attempt attempt{file, position, describe(file)};
  std::optional<File> opened;
  try {
    opened = settings_.files.folder->open(file.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return hold(attempt, file_hold(error, file.name));
  }
  attempt.batch.digest = digest_for(settings_, *opened);
  if (attempt.batch.digest == position.settled_digest)
    return FileOutcome{settings_.files.folder->unchanged(file) ? FileOutcome::Kind::unchanged
                                                               : FileOutcome::Kind::changing};

  Intake intake(plan_intake(position), session_.resources);
  attempt.sifted = sifter_.sift(*opened, file.name, intake);
  attempt.batch.header = attempt.sifted.header;
  if (attempt.sifted.hold) return hold(attempt, *attempt.sifted.hold);
  // Conflicts can only add to the rejects, so this needs no store.
  Counts so_far{.received = attempt.sifted.received};
  so_far[Fate::quarantined] = attempt.sifted.quarantined;
  if (auto tripped = trip_breaker(settings_, file.name, so_far, attempt.sifted.reasons, 0))
    return hold(attempt, std::move(*tripped));
  return write(attempt, intake);
}

std::unique_ptr<Transaction> FileLoader::open_batch(Attempt& attempt) {
  auto transaction = store_.write();
  const std::int64_t started_from = attempt.position.settled_id;
  attempt.position = ledger::file_position(*transaction, table_.entry.id, attempt.file.name);
  if (attempt.position.settled_id != started_from) return nullptr;
  ledger::verify_current(*transaction, table_.entry);
  ledger::open_batch(*transaction, attempt.position, run_id_, attempt.batch);
  return transaction;
}

FileOutcome FileLoader::commit(Transaction& transaction, const Attempt& attempt, FileOutcome outcome) {
  if (!settings_.files.folder->unchanged(attempt.file)) return {FileOutcome::Kind::changing};
  outcome.checks = attempt.sifted.checks;
  ledger::record_checks(transaction, run_id_, outcome.checks);
  stop_if_interrupted();
  transaction.commit();
  return outcome;
}

std::optional<FileOutcome> FileLoader::hold(Attempt& attempt, Hold hold) {
  const auto transaction = open_batch(attempt);
  if (!transaction) return std::nullopt;
  const Counts counts = Counts::all_halted(attempt.sifted.received);
  ledger::hold_batch(*transaction, attempt.batch, counts, hold);
  return commit(*transaction, attempt, {FileOutcome::Kind::held, counts, {}, std::move(hold)});
}

std::optional<FileOutcome> FileLoader::write(Attempt& attempt, Intake& intake) {
  auto transaction = open_batch(attempt);
  if (!transaction) return std::nullopt;
  const ledger::Batch& batch = attempt.batch;
  const Sifted& sifted = attempt.sifted;
  const auto hold_instead = [&](Hold reason) {
    transaction.reset();
    return hold(attempt, std::move(reason));
  };
  if (table_.layout.keyless() && settings_.merge.replace != Replace::table)
    if (const auto twin = ledger::file_with_digest(*transaction, batch))
      return hold_instead(
          {Cause::file,
           fmt::format("it has the same bytes as {}, and without a key its rows would count twice",
                       printable(*twin)),
           batch.name});

  ledger::QuarantineWriter quarantine(*transaction, batch.id);
  Merged merged = Merger(*transaction, table_, batch, intake, quarantine, session_)
                      .run(sifted.received - sifted.quarantined);
  merged.counts.received = sifted.received;
  merged.counts[Fate::quarantined] += sifted.quarantined;
  merged.reasons.add(sifted.reasons);
  if (auto tripped = trip_breaker(settings_, batch.name, merged.counts, merged.reasons, merged.replaceable))
    return hold_instead(std::move(*tripped));

  intake.for_each_rejected([&](const Intake::Rejected& row) {
    quarantine.add(row.line, Fate::quarantined, row.reasons, row.raw);
  });
  invariant(quarantine.finish() == merged.counts.rejected(), "every rejected row is in quarantine");
  // An undated name such as latest.csv may hold other rows each time, unless it replaces its own.
  if (batch.version > 1 && (batch.file_date || settings_.merge.replace != Replace::none))
    ledger::supersede_quarantine(*transaction, batch.file_id, batch.id);
  ledger::commit_batch(*transaction, batch, merged.counts, merged.reasons, attempt.file.stamp);
  ledger::note_changes(*transaction, settings_.subject.target, merged.touched);
  ledger::note_arrival(*transaction, settings_.subject.target, batch.covers_until);
  if (merged.newer_snapshot)
    session_.report.warn(
        fmt::format("{} comes before the snapshot {} by date and name, so it changes nothing", batch.name,
                    *merged.newer_snapshot));
  return commit(*transaction, attempt,
                {FileOutcome::Kind::committed, merged.counts, std::move(merged.reasons)});
}

}  // namespace elek
