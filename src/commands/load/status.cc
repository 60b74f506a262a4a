#include <ranges>
#include "base/text.h"
#include "batch/gate/witness.h"
#include "batch/loading/known_senders.h"
#include "batch/loading/preparation.h"
#include "batch/loading/reading.h"
#include "commands/change/undo.h"
#include "commands/forget/forget.h"
#include "commands/incident/incidents.h"
#include "commands/load/commands.h"
#include "commands/load/detach.h"
#include "commands/load/failures.h"
#include "commands/verify/comparison.h"
#include "ledger/format.h"
#include "ledger/publishing/alerts.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/runs.h"
#include "ledger/tables/tables.h"
#include "ledger/totals.h"
#include "publish/publish.h"

namespace elek {

namespace {

void read_sender(const Inquiry& inquiry) {
  TableReport& result = inquiry.result;
  try {
    inquiry.table.source->describe(inquiry);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    result.error = error;
  }
  if (inquiry.source_id != ledger::SourceId{}) {
    for (const ledger::Batch& batch :
         ledger::stopped_batches(inquiry.ledger, inquiry.table_id, inquiry.source_id))
      result.holds.push_back(ledger::read_hold(inquiry.ledger, batch.id));
    count_unverified(inquiry.ledger, inquiry.table, inquiry.table_id, inquiry.source_id, result);
    const ledger::Batch last = ledger::last_committed(inquiry.ledger, inquiry.source_id);
    result.last_batch = last.name;
    if (last.id != 0) result.loaded_at = ledger::recorded_at(inquiry.ledger, last.id);
  }
  if (const auto hold = hold_of_copy(inquiry.table)) result.holds = {*hold};
  result.batches.held = std::ssize(result.holds);
}

void read_senders(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
                  TableReport& result, Report& report) {
  const auto known =
      table_id != 0 ? ledger::sources_of(transaction, table_id) : std::vector<ledger::SourceEntry>();
  std::vector<const ledger::SourceEntry*> sources(result.sources().size());
  try {
    sources = match_senders(transaction, table, known);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;  // else `verify_pipeline` tells it
  }
  auto totals = table_id != 0 && !table.sender.empty() ? ledger::totals_by_source(transaction, table_id)
                                                       : std::map<ledger::SourceId, ledger::Totals>();
  for (const auto [sender, source, own] : std::views::zip(senders_of(table), sources, result.sources())) {
    const ledger::SourceId id = source != nullptr ? source->id : ledger::SourceId{};
    read_sender({transaction, *sender, source != nullptr ? table_id : 0, id, own, report});
    own.counts = totals[id].counts;
    own.batches.committed = totals[id].committed;
  }
  for (const ledger::SourceEntry& source : known)
    if (!std::ranges::contains(sources, &source) &&
        !ledger::stopped_batches(transaction, table_id, source.id).empty())
      report.warn(fmt::format("{} has left the pipeline, and its stopped batch is not loaded",
                              label_of(table.name(), source.name)));
}

void read_rows(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
               TableReport& result, Report& report) {
  ledger::read_totals(transaction, table_id, result);
  result.counts.lost += ledger::count_lost(transaction, table_id);
  result.lacks_rows = !has_its_witness(transaction, table.subject.target, table_id);
  if (result.lacks_rows) report.warn(witness_is_gone(table));
  if (!transaction.has_table(table.subject.target)) {
    report.warn(fmt::format("the table {} is gone from the store", table.subject.target));
    report.objects = true;
    report.advice.push_back(
        {fmt::format("Restore {} from a backup, or load it anew", table.subject.name), "run"});
  }
  report_skipped_changes(transaction, table, table_id, report);
}

}  // namespace

void read_status(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  const bool has_ledger = ledger::exists(transaction);
  std::vector<std::pair<const TableSettings*, std::int64_t>> tables;
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick != Pick::yes) continue;
    const std::int64_t table_id =
        has_ledger ? ledger::find_table(transaction, table.subject.target).value_or(0) : 0;
    tables.emplace_back(&table, table_id);
    TableReport& result = report.tables.emplace_back(blank_report(table));
    result.open_quarantine = 0;
    read_senders(transaction, table, table_id, result, report);
  }
  for (const auto& [name, error] : pipeline.unreadable)
    report.tables.push_back({.name = name, .error = error});
  if (has_ledger) report_failures(ledger::read_failures(transaction), pipeline, report);
  for (const auto [table, result] : std::views::zip(tables, report.tables)) {
    result.add_up();
    if (table.second != 0) read_rows(transaction, *table.first, table.second, result, report);
  }
  report_exports(transaction, pipeline, report);
  if (!has_ledger) return;
  read_publication(transaction, pipeline, report);
  offer_undo(transaction, pipeline, report);
  warn_of_changed_readings(transaction, pipeline, report);
  report_pending_erasures(transaction, report);
  warn_of_attached_tables(transaction, pipeline, report);
  if (const std::int64_t unsent = pipeline.notify.alerts ? ledger::count_unsent_alerts(transaction) : 0;
      unsent != 0)
    report.warn(counted(unsent, "alert waits", "alerts wait") +
                " for notify to take it; each run tries again");
  list_incidents(transaction, pipeline, false, report);
}

std::map<std::string, Error> verify_pipeline(Transaction& transaction, const Pipeline& pipeline) {
  std::vector<const Subject*> to_be_made;
  std::map<std::string, Error> errors;
  UnfitTables unfit;
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick == Pick::no) continue;
    try {
      if (!verify_table(transaction, table)) to_be_made.push_back(&table.subject);
      if (table.history) to_be_made.push_back(&*table.history);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
      errors.emplace(table.name(), error);
      unfit[table.name()];
    }
  }
  try {
    for (const Subject* table : to_be_made) {
      if (table->target.contains('.')) return errors;  // no temporary table can stand in for it
      transaction.execute(fmt::format("CREATE TEMP TABLE {} ({}, _elek_batch BIGINT, _elek_line BIGINT)",
                                      quote_name(table->target),
                                      transaction.column_definitions(table->columns)));
    }
    validate_checks(transaction, pipeline, unfit);
  } catch (const Error& error) {
    // Whoever asks may only be allowed to read. What is wrong in the pipeline has a line.
    if (error.place().line != 0 || error.kind() == ErrorKind::interrupted) throw;
  }
  return errors;
}

}  // namespace elek
