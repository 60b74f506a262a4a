#include "ledger/tables/columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "ledger/json.h"

namespace elek::ledger {

StoredColumns read_columns(LedgerPort& transaction, std::int64_t table_id) {
  StoredColumns columns;
  transaction.query(
      "SELECT name, type, key_position, ignored, generation, absences, contract_id FROM _elek_columns WHERE "
      "table_id = ?",
      {table_id}, [&](SqlRow row) {
        columns[row[0].text()] = {row[1].text(),
                                  row[2].maybe_integer(),
                                  row[3].integer() != 0,
                                  row[4].integer(),
                                  from_json_cell<decltype(StoredColumn::absences)>(row[5]),
                                  row[6].text()};
      });
  return columns;
}

void write_columns(LedgerPort& transaction, std::int64_t table_id, const StoredColumns& columns) {
  transaction.execute("DELETE FROM _elek_columns WHERE table_id = ?", {table_id});
  for (const auto& [name, column] : columns)
    transaction.execute("INSERT INTO _elek_columns VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        {table_id, name, column.type, column.key_position, column.ignored, column.generation,
                         column.contract_id, json_text(column.absences)});
}

StoredColumns wanted_columns(const RowLayout& layout, std::span<const std::string> ids) {
  StoredColumns columns;
  for (std::size_t index = 0; index < layout.slots().size(); ++index) {
    const RowLayout::Slot& slot = layout.slots()[index];
    if (slot.source == RowLayout::made_up) continue;
    columns[to_lower(slot.column.name)] = {
        slot.column.type.name(),
        index < layout.key().size() ? std::optional<std::int64_t>(index) : std::nullopt,
        index >= layout.key().size() + layout.compared().size(),
        {},
        {},
        slot.source < ids.size() ? ids[slot.source] : ""};
  }
  return columns;
}

std::string describe_key(const StoredColumns& columns) {
  std::map<std::int64_t, std::string> key;
  for (const auto& [name, column] : columns)
    if (column.key_position) key[*column.key_position] = name;
  return key.empty() ? "no key" : fmt::format("the key ({})", fmt::join(std::views::values(key), ", "));
}

std::int64_t next_generation(LedgerPort& transaction, std::int64_t table_id) {
  transaction.execute("UPDATE _elek_tables SET generation = generation + 1 WHERE id = ?", {table_id});
  return transaction.integer("SELECT generation FROM _elek_tables WHERE id = ?", {table_id});
}

}  // namespace elek::ledger
