#include "load/run.h"

#include "incident/incidents.h"
#include "ledger/format.h"
#include "ledger/runs.h"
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

Run::Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session)
    : pipeline(pipeline), session(session), dry_run_(dry_run) {
  // A wrong pipeline should not even leave an empty store behind.
  if (!dry_run && !store_exists(pipeline.store))
    prepare(*open_store(pipeline.store, StoreAccess::rehearsal, session.resources)->write(), pipeline,
            session.report);
  store =
      open_store(pipeline.store, dry_run ? StoreAccess::rehearsal : StoreAccess::write, session.resources);
  const auto transaction = store->write();
  tables = prepare(*transaction, pipeline, session.report);
  session.report.tables.reserve(tables.size());  // loaders keep their parts of it
  id = ledger::start_run(*transaction, command);
  transaction->commit();
}

TableReport& Run::report_on(const LoadedTable& table) {
  return session.report.tables.emplace_back(
      TableReport{.name = table.settings.subject.name, .not_enforced = table.settings.input.not_enforced()});
}

void Run::raise_alarms() { conclude(false); }

void Run::finish() { conclude(true); }

void Run::conclude(bool ends) {
  auto transaction = store->write();
  const std::vector<ledger::Incident> opened =
      dry_run_ ? std::vector<ledger::Incident>() : open_incidents(*transaction, pipeline, session.report);
  if (ends) {
    list_incidents(*transaction, false, session.report);
    ledger::finish_run(*transaction, id, session.report);
  }
  transaction->commit();
  transaction.reset();
  for (const ledger::Incident& incident : opened) notify(pipeline, incident, session.report);
}

}  // namespace elek
