#include "load/loaded_table.h"
#include <fmt/format.h>
#include "ledger/batches.h"
#include "ledger/changes.h"

namespace elek {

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

Intake::Plan LoadedTable::plan_intake(Store& store, std::int64_t file_id) const {
  Intake::Plan plan{layout, may_reject_later(), settings.merge.replace != Replace::none && !layout.keyless()};
  if (!layout.keyless()) return plan;
  // Columns gained since the file was first loaded are no part of its rows' identity.
  std::int64_t generation = entry.generation;
  if (file_id != 0 && settings.merge.replace != Replace::table)
    generation = ledger::first_generation(*store.read(), file_id).value_or(generation);
  for (const RowLayout::Slot& slot : layout.compared())
    if (entry.column_generations[slot.source] <= generation)
      plan.hashed.push_back(layout.slot_of(slot.source));
  return plan;
}

LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Report& report) {
  const Subject& subject = settings.subject;
  LoadedTable table{settings, settings.input.layout()};
  table.entry = ledger::prepare_table(
      transaction, {subject.name, subject.target, table.layout, settings.place, settings.adopt}, report);
  table.limits = {transaction.describe(subject.target), table.layout, transaction.dialect()};
  ledger::define(transaction, subject.target,
                 fmt::format("table {}.{};{}", table.entry.id, table.entry.generation,
                             subject.window ? subject.window->definition(subject.columns) : ""));
  if (settings.merge.replace == Replace::file && !table.layout.keyless())
    transaction.create_index(subject.target, std::array{Column{"_elek_batch", {Kind::integer}}});
  for (const std::size_t column : table.unique_columns())
    transaction.create_index(subject.target, {&subject.columns[column], 1});
  for (const Parent& parent : settings.parents)
    if (!parent.is_key) transaction.create_index(parent.target, parent.to);
  return table;
}

}  // namespace elek
