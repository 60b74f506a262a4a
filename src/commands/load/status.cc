#include "base/text.h"
#include "batch/gate/witness.h"
#include "batch/loading/preparation.h"
#include "commands/change/undo.h"
#include "commands/forget/forget.h"
#include "commands/incident/incidents.h"
#include "commands/load/commands.h"
#include "commands/load/detach.h"
#include "commands/verify/comparison.h"
#include "ledger/format.h"
#include "ledger/publishing/alerts.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/runs.h"
#include "ledger/tables/tables.h"
#include "ledger/totals.h"
#include "publish/publish.h"

namespace elek {

void read_status(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  const bool has_ledger = ledger::exists(transaction);
  for (const TableSettings& table : pipeline.tables) {
    report.tables.push_back(
        {.name = table.subject.name, .not_enforced = table.input.not_enforced(), .open_quarantine = 0});
    const std::int64_t table_id =
        has_ledger ? ledger::find_table(transaction, table.subject.target).value_or(0) : 0;
    table.source->describe(transaction, table, table_id, report);
    if (table_id == 0) continue;
    ledger::read_totals(transaction, table_id, report.tables.back());

    report.tables.back().counts.lost += ledger::count_lost(transaction, table_id);
    count_unverified(transaction, table, table_id, report.tables.back());
    report.tables.back().lacks_rows = !has_its_witness(transaction, table.subject.target, table_id);
    if (report.tables.back().lacks_rows) report.warn(witness_is_gone(table));
    if (!transaction.has_table(table.subject.target)) {
      report.warn(fmt::format("the table {} is gone from the store", table.subject.target));
      report.objects = true;
      report.advice.push_back(
          {fmt::format("Restore {} from a backup, or load it anew", table.subject.name), "run"});
    }
    report_skipped_changes(transaction, table, table_id, report);
  }
  report_exports(transaction, pipeline, report);
  if (!has_ledger) return;
  read_publication(transaction, pipeline, report);
  offer_undo(transaction, pipeline, report);
  report_pending_erasures(transaction, report);
  warn_of_attached_tables(transaction, pipeline, report);
  if (const std::int64_t unsent = pipeline.notify.alerts ? ledger::count_unsent_alerts(transaction) : 0;
      unsent != 0)
    report.warn(counted(unsent, "alert waits", "alerts wait") +
                " for notify to take it; each run tries again");
  list_incidents(transaction, pipeline, false, report);
}

void verify_pipeline(Transaction& transaction, const Pipeline& pipeline) {
  std::vector<const Subject*> to_be_made;
  for (const TableSettings& table : pipeline.tables) {
    if (!verify_table(transaction, table)) to_be_made.push_back(&table.subject);
    if (table.history) to_be_made.push_back(&*table.history);
  }
  try {
    for (const Subject* table : to_be_made) {
      if (table->target.contains('.')) return;  // no temporary table can stand in for it
      transaction.execute(fmt::format("CREATE TEMP TABLE {} ({}, _elek_batch BIGINT, _elek_line BIGINT)",
                                      quote_name(table->target),
                                      transaction.column_definitions(table->columns)));
    }
    validate_checks(transaction, pipeline);
  } catch (const Error& error) {
    // Whoever asks may only be allowed to read. What is wrong in the pipeline has a line.
    if (error.place().line != 0 || error.kind() == ErrorKind::interrupted) throw;
  }
}

}  // namespace elek
