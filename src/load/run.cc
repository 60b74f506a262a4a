#include "load/run.h"

#include <algorithm>

#include "ledger/format.h"
#include "ledger/runs.h"
#include "load/table_loader.h"
#include "publish/publish.h"

namespace elek {
namespace {

// All that can be wrong between a pipeline and its store shows here, in one transaction.
std::vector<LoadedTable> prepare(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  ledger::prepare(transaction);
  std::vector<LoadedTable> tables;
  tables.reserve(pipeline.tables.size());
  for (const TableSettings& settings : pipeline.tables)
    tables.push_back(prepare_table(transaction, settings, report));
  validate_audit(transaction, pipeline);
  return tables;
}

}  // namespace

void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session) {
  Report& report = session.report;
  if (interval.given() &&
      std::ranges::none_of(pipeline.tables, [](const TableSettings& table) { return table.files.dated; }))
    throw Error(ErrorKind::usage,
                "--from and --to pick files by date, but no table's files have {date} in their pattern");
  // A wrong pipeline should not even leave an empty store behind.
  if (!dry_run && !store_exists(pipeline.store))
    prepare(*open_store(pipeline.store, StoreAccess::rehearsal, session.resources)->write(), pipeline,
            report);

  const auto store =
      open_store(pipeline.store, dry_run ? StoreAccess::rehearsal : StoreAccess::write, session.resources);
  auto transaction = store->write();
  const std::vector<LoadedTable> tables = prepare(*transaction, pipeline, report);
  const std::int64_t run_id = ledger::start_run(*transaction, "run");
  transaction->commit();
  transaction.reset();

  for (const LoadedTable& table : tables) {
    report.tables.push_back(
        {.name = table.settings.subject.name, .not_enforced = table.settings.input.not_enforced()});
    load_table(*store, table, interval, run_id, session, report.tables.back());
  }

  publish(*store, pipeline, run_id, report);
  transaction = store->write();
  ledger::finish_run(*transaction, run_id, report);
  transaction->commit();
}

}  // namespace elek
