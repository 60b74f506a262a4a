#include "load/table_loader.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ledger/quarantine.h"
#include "load/file_loader.h"
#include "load/rejudge.h"

namespace elek {
namespace {

bool is_settled(const SourceFile& file, Micros settle) {
  // A file dated in the future was written by another clock, and would otherwise wait for it.
  return settle == 0 || std::abs(now() - file.modified) >= settle;
}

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

bool waits_for_its_manifest(const Pending& pending, const TableSettings& table, Report& report) {
  const auto& manifests = table.files.manifests;
  if (!manifests || pending.why != Pending::Why::may_be_new) return false;
  const auto manifest = manifests->examine(pending.file.name);
  if ((manifest && is_settled(*manifest, table.files.settle)) ||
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
                  Session& session, FileOutcome& outcome) {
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

void load_table(Store& store, const LoadedTable& table, const Interval& interval, std::int64_t run_id,
                Session& session, TableReport& result) {
  const FileSource& source = table.settings.files;
  const std::vector<Pending> files =
      find_pending(*store.read(), table.settings, table.entry.id, interval, session.report);
  // A child's rows would be rejected for want of parents that are merely not loaded yet.
  bool all_wait = !files.empty() && waits_for_a_parent(table.settings, session.report);
  ValidatorLink validator(table.settings);
  std::vector<ledger::Batch> unverified = ledger::unverified_batches(*store.read(), table.entry.id);
  if (!unverified.empty())
    Rejudge(store, table, validator.screen(), session, result)
        .run(std::move(unverified), "fate = 'unverified'", false);
  FileLoader loader(store, table, run_id, validator.screen(), session);
  std::vector<const Pending*> restamped;
  for (const Pending& pending : files) {
    all_wait =
        all_wait || !result.holds.empty() || waits_for_its_manifest(pending, table.settings, session.report);
    const bool waits =
        all_wait || (pending.why != Pending::Why::reread && !is_settled(pending.file, source.settle));
    if (pending.why == Pending::Why::blocked || (waits && pending.position.stopped_id != 0)) {
      report_blocker(store, table, pending, result);
      continue;
    }
    if (waits) {
      result.batches.waiting += has_new_bytes(pending, table.settings) ? 1 : 0;
      continue;
    }
    FileOutcome outcome = pending.why == Pending::Why::missing
                              ? loader.load_missing(pending.file, pending.position)
                              : loader.load(pending.file, pending.position);
    if (outcome.with_fixes) replay_fixes(store, table, run_id, validator, session, outcome);
    result.counts += outcome.counts;
    result.reasons.add(outcome.reasons);
    report_batch_checks(outcome.checks, session.report);
    if (outcome.hold) result.holds.push_back(std::move(*outcome.hold));
    switch (outcome.kind) {
      case FileOutcome::Kind::committed: ++result.batches.committed; break;
      case FileOutcome::Kind::held: ++result.batches.held; break;
      case FileOutcome::Kind::unchanged:
        ++result.batches.unchanged;
        if (pending.why == Pending::Why::may_be_new) restamped.push_back(&pending);
        break;
      case FileOutcome::Kind::changing:
        session.report.warn(pending.file.name + " changed while it was read, and waits for the next run");
        if (pending.position.stopped_id != 0) {
          report_blocker(store, table, pending, result);
        } else {
          ++result.batches.waiting;
        }
    }
  }
  confirm_unchanged(store, table, restamped);
  validator.close(store, table, session.report, result);
}

}  // namespace elek
