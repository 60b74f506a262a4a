#include "batch/loaded_table.h"
#include <fmt/format.h>
#include "base/io/module.h"
#include "batch/history/history_writer.h"
#include "batch/migration/migration.h"
#include "batch/privacy/protected_table.h"
#include "ledger/audit/changes.h"
#include "ledger/batches.h"
#include "ledger/past/journal.h"
#include "ledger/past/layouts.h"
#include "ledger/privacy/forgotten.h"

namespace elek {
namespace {

std::vector<std::vector<Column>> indexes_of(const LoadedTable& table) {
  std::vector<std::vector<Column>> indexes = table.settings.referred_to;
  for (const std::size_t column : table.unique_columns())
    indexes.push_back({table.settings.subject.columns[column]});
  if (table.settings.merge.replace == Replace::file && !table.layout.keyless())
    indexes.push_back({{"_elek_batch", {Kind::integer}}});
  return indexes;
}

ledger::TableRequest request_for(const LoadedTable& table) {
  const Subject& subject = table.settings.subject;
  ledger::TableRequest request{subject.name, subject.target, table.layout, table.settings.place,
                               table.settings.adopt};
  for (const std::vector<Column>& columns : indexes_of(table))
    request.indexes.push_back('(' + quote_names(columns) + ')');
  if (subject.window)
    request.indexes.push_back(fmt::format("({}) once a model or check reads it by window",
                                          quote_name(subject.columns[subject.window->column].name)));
  for (const Field& field : table.settings.input.contract.fields) request.ids.push_back(field.id);
  return request;
}

}  // namespace

std::vector<std::size_t> LoadedTable::unique_columns() const {
  std::vector<std::size_t> columns = settings.input.contract.unique;
  if (const auto& key = settings.input.contract.key; key.size() == 1) std::erase(columns, key[0]);
  return columns;
}

bool LoadedTable::may_reject_later() const {
  const auto& window = settings.subject.window;
  return (settings.merge.on_change == OnChange::conflict && !layout.compared().empty()) ||
         (window && window->quarantine_late) || !settings.parents.empty() || !unique_columns().empty() ||
         limits.any();
}

std::int64_t LoadedTable::learn_of_erasures(Store& store) const {
  if (known_erasures != erasures)
    forgotten = ledger::read_forgotten(*store.read(), settings.subject.target, settings.input);
  return known_erasures = erasures;
}

StagedBatch::Plan LoadedTable::staging_plan(Store& store, std::int64_t file_id) const {
  StagedBatch::Plan plan{layout, may_reject_later(),
                         settings.merge.replace != Replace::none && !layout.keyless()};
  if (settings.sequence) plan.numbered = &settings;
  if (!layout.keyless()) return plan;
  // Columns gained since the file was first loaded are no part of its rows' identity.
  std::int64_t generation = entry.generation;
  if (file_id != 0 && settings.merge.replace != Replace::table)
    generation = ledger::first_generation(*store.read(), file_id).value_or(generation);
  for (const RowLayout::Slot& slot : layout.compared())
    if (entry.columns[slot.source].added <= generation) plan.hashed.push_back(layout.slot_of(slot.source));
  return plan;
}

bool verify_table(Transaction& transaction, const TableSettings& settings) {
  verify_history(transaction, settings);
  const MigrationPlan plan = plan_migration(transaction, settings);
  plan.require_no_obstacle(settings);
  return plan.empty() && ledger::verify_table(transaction, request_for({settings, settings.input.layout()}));
}

LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Session& session) {
  if (const MigrationPlan plan = plan_migration(transaction, settings); !plan.empty()) {
    plan.require_no_obstacle(settings);
    const bool ends_undo = migrate_table(transaction, settings, plan, false, session).ends_undo;
    session.report.warn(plan.describe(settings) +
                        (ends_undo ? "; earlier batches can no longer be undone" : ""));
  }
  if (settings.validator) module<HttpModule>();  // a missing one is no outage
  const Subject& subject = settings.subject;
  LoadedTable table{settings, settings.input.layout()};
  table.entry = ledger::prepare_table(transaction, request_for(table), session.report);
  table.entry.layout_id = ledger::enter_layout(transaction, table.entry.id, table.layout, settings.merge);
  record_protection(transaction, settings, table.entry.id);
  table.erasures = table.known_erasures = ledger::verify_current(transaction, table.entry);
  table.forgotten = ledger::read_forgotten(transaction, subject.target, settings.input);
  if (subject.target != subject.name && table.forgotten.empty())
    for (const auto& [former, erasures] : ledger::former_targets(transaction, subject))
      if (erasures != 0)
        session.report.warn(
            fmt::format("what was forgotten in {} can come back in {}; run each elek forget again", former,
                        subject.target));
  const TableShape shape = transaction.describe(subject.target);
  table.limits = {shape, table.layout, transaction.dialect()};
  for (std::size_t column = 0; column < subject.columns.size(); ++column)
    if (shape.find(subject.columns[column].name)->is_uuid)
      table.input.spelling.uuids.push_back(table.input.protection.in_contract(column));
  ledger::define(transaction, subject.target,
                 fmt::format("table {}.{};{}", table.entry.id, table.entry.generation,
                             subject.window ? subject.window->definition(subject.columns) : ""));
  for (const std::vector<Column>& columns : indexes_of(table))
    transaction.create_index(subject.target, columns);
  prepare_history(transaction, table, session.resources);
  // A journal with a gap is of no use.
  if (settings.undo_for == 0) ledger::expire_steps(transaction, table.entry.id, latest_moment);
  return table;
}

}  // namespace elek
