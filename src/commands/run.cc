#include "commands/run.h"

#include <ranges>

#include "batch/loading/reading.h"
#include "commands/change/prune.h"
#include "commands/change/undo.h"
#include "commands/forget/forget.h"
#include "commands/incident/alarms.h"
#include "commands/incident/incidents.h"
#include "commands/load/detach.h"
#include "commands/load/failures.h"
#include "ledger/runs.h"
#include "ledger/totals.h"
#include "publish/publish.h"
#include "spec/masked_report.h"

namespace elek {

std::string place_of_store(const StoreSettings& store) {
  const auto [space, name] = public_name(store);
  std::error_code ignored;
  return space == "file" ? std::filesystem::weakly_canonical(name, ignored).string() : space + '/' + name;
}

TableReport blank_report(const TableSettings& table) {
  TableReport result{
      .name = table.name(), .not_enforced = table.input.not_enforced(), .is_optional = table.is_optional};
  if (table.sender.empty()) return result;
  result.is_optional = false;
  for (const TableSettings* sender : senders_of(table))
    result.senders.push_back({.name = sender->sender, .is_optional = sender->is_optional});
  return result;
}

Run::Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session, FitJob job)
    : pipeline(pipeline), session(session), dry_run(dry_run), loads_(job.loads) {
  // A wrong pipeline should not even leave an empty store behind.
  if (!dry_run && !store_exists(pipeline.store)) {
    if (pipeline.tables.empty() && !pipeline.unreadable.empty()) throw Error(pipeline.unreadable[0].second);
    fit_store(*open_store(pipeline.store, StoreAccess::rehearsal, session.resources), pipeline, {job.loads},
              session);
  }
  store =
      open_store(pipeline.store, dry_run ? StoreAccess::rehearsal : StoreAccess::write, session.resources);
  alerts.emplace(pipeline, store.get(), session.report);
  job.last = [&](Transaction& transaction) {
    if (command != "detach") warn_of_attached_tables(transaction, pipeline, session.report);
    id = ledger::start_run(transaction, command);
  };
  fitted = fit_store(*store, pipeline, job, session);
  report_tables();
  if (loads_) warn_of_changed_readings(*store->read(), pipeline, session.report);
  const bool has_erased =
      std::ranges::any_of(tables, [](const LoadedTable& table) { return table.erasures != 0; });
  if (!has_erased || dry_run || finish_forgetting(*this)) return;
  forget_awaits_exports_ = export_failure.has_value();
  if (!export_failure)
    session.report.warn(tables.size() < pipeline.tables.size()
                            ? "a forget is pending until a run reaches all tables"
                            : "a forget is pending, as a reader keeps the store's file from being cleaned");
}

void Run::report_tables() {
  Report& report = session.report;
  // Loaders keep their parts of it.
  report.tables.reserve(report.tables.size() + pipeline.tables.size() + pipeline.unreadable.size());
  if (!loads_) return;
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick != Pick::yes) continue;
    TableReport& result = report_for(table);
    if (const auto error = fitted.errors.find(table.name()); error != fitted.errors.end()) {
      result.senders.clear();
      result.error = error->second;
    } else if (const auto reason = fitted.unfit.find(table.name()); reason != fitted.unfit.end()) {
      report.warn(table.name() + ' ' + reason->second);
    }
    for (const auto [sender, own] : std::views::zip(senders_of(table), result.sources()))
      own.was_read = fitted.resting.senders.contains(sender);
  }
  for (const auto& [name, error] : pipeline.unreadable)
    report.tables.push_back({.name = name, .error = error});
}

TableReport& Run::report_for(const TableSettings& table) {
  std::vector<TableReport>& all = session.report.tables;
  const auto known = std::ranges::find(all, table.name(), &TableReport::name);
  return known != all.end() ? *known : all.emplace_back(blank_report(pipeline.table(table.name())));
}

TableReport& Run::result_of(const TableSettings& sender) {
  TableReport& table = report_for(sender);
  return sender.sender.empty() ? table : *std::ranges::find(table.senders, sender.sender, &TableReport::name);
}

void Run::add_up() {
  for (TableReport& table : session.report.tables) table.add_up();
}

TableLoader& Run::loader_for(const LoadedTable& sender, FeedOptions options) {
  return add_loader(loaders_, {*store, sender, id, session, result_of(sender.settings)},
                    feed_options(std::move(options)));
}

std::vector<const LoadedTable*> Run::senders_to_load(const LoadedTable& table) const {
  std::vector<const LoadedTable*> senders = senders_of(table);
  std::erase_if(senders, [&](const LoadedTable* sender) {
    return table.settings.pick != Pick::yes || fitted.resting.senders.contains(&sender->settings);
  });
  return senders;
}

FeedOptions Run::feed_options(FeedOptions options) {
  options.store = place_of_store(pipeline.store);
  options.pace = pipeline.pace;
  options.senders = senders_;
  options.dry_run = dry_run || pipeline.store.location.empty();
  options.shared = &shared_by_feeds_;
  return options;
}

std::vector<TableLoader*> Run::loaders(const FeedOptions& options) {
  std::vector<TableLoader*> all;
  const FeedOptions full = feed_options(options);
  for (const LoadedTable& table : tables)
    for (const LoadedTable* sender : senders_to_load(table))
      all.push_back(&add_loader(loaders_, {*store, *sender, id, session, result_of(sender->settings)}, full));
  return all;
}

std::vector<Exportable> Run::audit(Report& found) {
  add_up();
  mask_report(pipeline, session.report);
  settle_failures(*store, pipeline, fitted, session.report, loads_);
  return elek::publish(*store, pipeline, id, found, fitted.unfit);
}

void Run::publish() { update_exports(audit(session.report)); }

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
  add_up();
  mask_report(pipeline, session.report);
  if (!loads_) settle_failures(*store, pipeline, fitted, session.report, false);
  const auto transaction = store->write();
  if (!dry_run) update_incidents(*transaction, pipeline, session.report);
  if (works && pipeline.notify.alerts &&
      std::ranges::all_of(session.report.tables,
                          [](const TableReport& table) { return table.awaiting_validator == 0; }))
    AlertSender::clear_failures(*transaction, session.report);
  keep_retention(*transaction, *this);
  for (const LoadedTable& table : tables)
    if (std::ranges::any_of(session.report.tables, [&](const TableReport& result) {
          return result.name == table.settings.subject.name &&
                 (result.batches.committed != 0 || result.counts.received != 0);
        }))
      ledger::extend_totals(*transaction, table.entry.id);
  if (ends) {
    note_prepared(*transaction, tables);
    offer_undo(*transaction, pipeline, session.report);
    list_incidents(*transaction, pipeline, false, session.report);
    ledger::finish_run(*transaction, id, session.report);
  }
  transaction->commit();
}

}  // namespace elek
