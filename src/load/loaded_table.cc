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
  if (settings.sequence) plan.numbered = &settings;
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
  std::vector<std::vector<Column>> indexes = settings.referred_to;
  for (const std::size_t column : table.unique_columns()) indexes.push_back({subject.columns[column]});
  if (settings.merge.replace == Replace::file && !table.layout.keyless())
    indexes.push_back({{"_elek_batch", {Kind::integer}}});

  ledger::TableRequest request{subject.name, subject.target, table.layout, settings.place, settings.adopt};
  for (const std::vector<Column>& columns : indexes)
    request.indexes.push_back('(' + quote_names(columns) + ')');
  if (subject.window)
    request.indexes.push_back(fmt::format("({}) once a model or check reads it by window",
                                          quote_name(subject.columns[subject.window->column].name)));
  table.entry = ledger::prepare_table(transaction, request, report);
  table.limits = {transaction.describe(subject.target), table.layout, transaction.dialect()};
  ledger::define(transaction, subject.target,
                 fmt::format("table {}.{};{}", table.entry.id, table.entry.generation,
                             subject.window ? subject.window->definition(subject.columns) : ""));
  for (const std::vector<Column>& columns : indexes) transaction.create_index(subject.target, columns);
  return table;
}

}  // namespace elek
