#include "load/table_loader.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "ledger/quarantine.h"
#include "load/file_loader.h"
#include "load/rejudge.h"

namespace elek {
namespace {

bool is_settled(const SourceFile& file, Micros settle) {
  // A file dated in the future was written by another clock, and would otherwise wait for it.
  return settle == 0 || std::abs(now() - file.modified) >= settle;
}

bool has_its_manifest(const SourceFile& file, const FileSource& source) {
  if (!source.manifests) return true;
  const auto manifest = source.manifests->examine(file.name);
  return manifest && is_settled(*manifest, source.settle.value_or(0));
}

bool waits_for_its_manifest(const Pending& pending, const TableSettings& table, Report& report) {
  const auto& manifests = table.files.manifests;
  if (!manifests || pending.why != Pending::Why::may_be_new || has_its_manifest(pending.file, table.files) ||
      (pending.position.stopped_id == 0 && !has_new_bytes(pending, table)))
    return false;
  report.warn(fmt::format("{} waits for {}, and later files wait for it", pending.file.name,
                          manifests->name_for(pending.file.name)));
  return true;
}

// A held batch that this run does not judge again.
void report_blocker(Store& store, const LoadedTable& table, const Pending& pending, TableReport& result) {
  Hold hold = ledger::read_hold(*store.read(), pending.position.stopped_id);
  if (hold.has_rows && !table.settings.files.folder->examine(pending.file.name)) {
    hold.message += "; its file is now gone";
    hold.has_rows = false;
  }
  result.holds.push_back(std::move(hold));
  ++result.batches.held;
}

// A row that was mended by hand stays mended when its file comes again with the same fault.
void replay_fixes(Store& store, const LoadedTable& table, std::int64_t run_id, ValidatorLink& validator,
                  Session& session, BatchOutcome& outcome) {
  TableReport replayed;
  Rejudge(store, table, validator.screen(), session, replayed)
      .run({*outcome.with_fixes}, fmt::format("fixed_in = {}", run_id), false);
  const auto transaction = store.read();
  const ledger::Batch batch = ledger::read_batch(*transaction, outcome.with_fixes->id);
  outcome.counts = batch.counts;
  outcome.reasons = ledger::recount_reasons(*transaction, batch);
  session.report.warn(fmt::format("{}: applied earlier edits again to {}", batch.name,
                                  counted(replayed.counts.received, "row")));
}

// Notes their stamps, so that the next run need not read them.
void confirm_unchanged(Store& store, const LoadedTable& table, std::span<const Pending* const> files) {
  if (files.empty()) return;
  const auto transaction = store.write_table(table.settings.subject.target);
  for (const Pending* pending : files) {
    const ledger::FilePosition position =
        ledger::file_position(*transaction, table.entry.id, pending->file.name);
    if (position.settled_id == pending->position.settled_id &&
        position.stopped_id == pending->position.stopped_id)
      ledger::confirm_unchanged(*transaction, position, pending->file.stamp);
  }
  transaction->commit();
}

}  // namespace

bool waits_for_a_parent(const TableSettings& table, Report& report) {
  for (const Parent& parent : table.parents) {
    const TableReport& loaded = *std::ranges::find(report.tables, parent.name, &TableReport::name);
    if (loaded.holds.empty() && loaded.batches.waiting == 0 && loaded.awaiting_validator == 0) continue;
    report.warn(
        fmt::format("{} waits until all of its parent {} is loaded", table.subject.name, parent.name));
    return true;
  }
  return false;
}

BatchOutcome load_one(FileLoader& loader, const Pending& pending) {
  try {
    return pending.why == Pending::Why::missing ? loader.load_missing(pending.file, pending.position)
                                                : loader.load(pending.file, pending.position);
  } catch (const Error& error) {
    if (error.hint() != repeat_the_constraint) throw;
    throw Error(error.kind(),
                fmt::format("a row of {} is refused: {}", printable(pending.file.name), error.what()),
                error.place(), error.hint());
  }
}

void load_files(Destination to, const Interval& interval, TableReport& result) {
  auto& [store, table, run_id, session] = to;
  const FileSource& source = table.settings.files;
  const std::vector<Pending> files =
      find_pending(*store.read(), table.settings, table.entry.id, interval, session.report);
  bool all_wait = !files.empty() && waits_for_a_parent(table.settings, session.report);
  ValidatorLink validator(table.settings);
  retry_unverified(store, table, validator.screen(), session, result);
  FileLoader loader(to, validator.screen());
  std::vector<const Pending*> restamped;
  const auto is_ready = [&](const Pending& pending) {
    return !all_wait && result.holds.empty() && is_settled(pending.file, source.settle.value_or(0)) &&
           has_its_manifest(pending.file, source);
  };
  for (std::span<const Pending> rest = files; !rest.empty();) {
    const std::vector<BatchOutcome> together = loader.load_together(rest, is_ready);
    for (const BatchOutcome& outcome : together) outcome.add_to(session.report, result);
    const Pending& pending = rest.front();
    rest = rest.subspan(std::max(together.size(), 1UZ));
    if (!together.empty()) continue;
    all_wait =
        all_wait || !result.holds.empty() || waits_for_its_manifest(pending, table.settings, session.report);
    const bool waits = all_wait || (pending.why != Pending::Why::reread &&
                                    !is_settled(pending.file, source.settle.value_or(0)));
    if (pending.why == Pending::Why::blocked || (waits && pending.position.stopped_id != 0)) {
      report_blocker(store, table, pending, result);
      continue;
    }
    if (waits) {
      result.batches.waiting += has_new_bytes(pending, table.settings) ? 1 : 0;
      continue;
    }
    BatchOutcome outcome = load_one(loader, pending);
    if (outcome.with_fixes) replay_fixes(store, table, run_id, validator, session, outcome);
    outcome.add_to(session.report, result);
    if (outcome.kind == BatchOutcome::Kind::unchanged && pending.why == Pending::Why::may_be_new)
      restamped.push_back(&pending);
    if (outcome.kind != BatchOutcome::Kind::changing) continue;
    session.report.warn(pending.file.name + " changed while it was read, and waits for the next run");
    if (pending.position.stopped_id != 0) {
      report_blocker(store, table, pending, result);
    } else {
      ++result.batches.waiting;
    }
  }
  confirm_unchanged(store, table, restamped);
  if (result.holds.empty() && result.batches.waiting == 0)
    report_overdue(store, table.settings, table.entry.id, table.wall(now()), session.report, result);
  validator.close(store, table, session.report, result);
}

}  // namespace elek
