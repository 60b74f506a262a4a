#include "commands/run.h"

#include "batch/loading/preparation.h"
#include "batch/upgrade/old_past.h"
#include "commands/change/prune.h"
#include "commands/change/undo.h"
#include "commands/forget/forget.h"
#include "commands/incident/alarms.h"
#include "commands/incident/incidents.h"
#include "commands/load/detach.h"
#include "ledger/format.h"
#include "ledger/runs.h"
#include "ledger/totals.h"
#include "publish/publish.h"
#include "spec/masked_report.h"

namespace elek {
namespace {

// All that can be wrong between a pipeline and its store shows here, in one transaction.
std::vector<LoadedTable> prepare(Store& store, Transaction& transaction, const Pipeline& pipeline,
                                 Session& session, const std::function<void(Transaction&)>& first) {
  ledger::prepare(transaction);
  const bool upgrades = has_old_past(transaction);
  if (upgrades)
    for (const TableSettings& settings : pipeline.tables) convert_old_past(transaction, settings, session);
  if (first) first(transaction);
  std::vector<LoadedTable> tables;
  tables.reserve(pipeline.tables.size());
  for (const TableSettings& settings : pipeline.tables)
    tables.push_back(prepare_table(transaction, settings, session));
  if (TableReport unused; upgrades) {
    for (const LoadedTable& table : tables)
      convert_old_deletions(transaction, {store, table, 0, session, unused});
    drop_old_past_if_empty(transaction);
  }
  validate_checks(transaction, pipeline);
  return tables;
}

}  // namespace

Run::Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session,
         const std::function<void(Transaction&)>& first)
    : pipeline(pipeline), session(session), dry_run(dry_run) {
  // A wrong pipeline should not even leave an empty store behind.
  if (!dry_run && !store_exists(pipeline.store)) {
    const auto rehearsal = open_store(pipeline.store, StoreAccess::rehearsal, session.resources);
    prepare(*rehearsal, *rehearsal->write(), pipeline, session, {});
  }
  store =
      open_store(pipeline.store, dry_run ? StoreAccess::rehearsal : StoreAccess::write, session.resources);
  alerts.emplace(pipeline, store.get(), session.report);
  store->with_enough_memory([&] {
    const auto transaction = store->write();
    tables = prepare(*store, *transaction, pipeline, session, first);
    if (command != "detach") warn_of_attached_tables(*transaction, pipeline, session.report);
    id = ledger::start_run(*transaction, command);
    transaction->commit();
  });
  session.report.tables.reserve(tables.size());  // loaders keep their parts of it
  const bool has_erased =
      std::ranges::any_of(tables, [](const LoadedTable& table) { return table.erasures != 0; });
  if (!has_erased || dry_run || finish_forgetting(*this)) return;
  forget_awaits_exports_ = export_failure.has_value();
  if (!export_failure)
    session.report.warn("a forget is pending, as a reader keeps the store's file from being cleaned");
}

TableReport& Run::report_for(const LoadedTable& table) {
  return session.report.tables.emplace_back(
      TableReport{.name = table.settings.subject.name, .not_enforced = table.settings.input.not_enforced()});
}

TableLoader& Run::loader_for(const LoadedTable& table, FeedOptions options) {
  return add_loader(loaders_, {*store, table, id, session, report_for(table)},
                    feed_options(std::move(options)));
}

FeedOptions Run::feed_options(FeedOptions options) {
  const auto [space, name] = public_name(pipeline.store);
  std::error_code ignored;
  options.store =
      space == "file" ? std::filesystem::weakly_canonical(name, ignored).string() : space + '/' + name;
  options.pace = pipeline.pace;
  options.tables = pipeline.tables;
  options.dry_run = dry_run || pipeline.store.location.empty();
  options.shared = &shared_by_feeds_;
  return options;
}

std::vector<TableLoader*> Run::loaders(const FeedOptions& options) {
  std::vector<TableLoader*> all(tables.size());
  std::ranges::transform(tables, all.begin(),
                         [&](const LoadedTable& table) { return &loader_for(table, options); });
  return all;
}

void Run::publish() { update_exports(elek::publish(*store, pipeline, id, session.report)); }

bool Run::update_exports(std::vector<Exportable> subjects, bool trusts_ledger) {
  if (dry_run) return false;
  const ExportOutcome outcome =
      run_exports(*store, pipeline, {std::move(subjects), feed_options().store, trusts_ledger}, session);
  export_failure = outcome.failure;
  if (!export_failure && std::exchange(forget_awaits_exports_, false)) {
    finish_forgetting(*this);
    forget_awaits_exports_ = export_failure.has_value();
  }
  return outcome.has_written;
}

void Run::raise_alarms(bool works) {
  conclude(false, works);
  alerts->wake();
}

void Run::finish(bool works) {
  conclude(true, works && !export_failure);
  if (!dry_run) alerts->flush();
  if (export_failure) throw Error(*export_failure);
}

void Run::conclude(bool ends, bool works) {
  const auto transaction = store->write();
  mask_report(pipeline, session.report);
  if (!dry_run) update_incidents(*transaction, pipeline, session.report);
  if (works && pipeline.notify.alerts && !session.report.needs_another_try())
    ledger::clear_failures(*transaction);
  keep_retention(*transaction, *this);
  for (const LoadedTable& table : tables)
    if (std::ranges::any_of(session.report.tables, [&](const TableReport& result) {
          return result.name == table.settings.subject.name &&
                 (result.batches.committed != 0 || result.counts.received != 0);
        }))
      ledger::extend_totals(*transaction, table.entry.id);
  if (ends) {
    offer_undo(*transaction, pipeline, session.report);
    list_incidents(*transaction, pipeline, false, session.report);
    ledger::finish_run(*transaction, id, session.report);
  }
  transaction->commit();
}

}  // namespace elek
