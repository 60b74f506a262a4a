#include "ledger/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "ledger/adoption.h"

namespace elek::ledger {
namespace {

struct StoredColumn {
  std::string type;
  std::optional<std::int64_t> key_position;
  bool ignored = false;
  std::optional<std::int64_t> generation;

  bool operator==(const StoredColumn&) const = default;
};

// By name in lower case, as stores ignore case.
using StoredColumns = std::map<std::string, StoredColumn>;

StoredColumns read_columns(Transaction& transaction, std::int64_t table_id) {
  StoredColumns columns;
  transaction.query(
      "SELECT name, type, key_position, ignored, generation FROM _elek_columns WHERE table_id = ?",
      {table_id}, [&](SqlRow row) {
        columns[row[0].text()] = {row[1].text(), row[2].maybe_integer(), row[3].integer() != 0,
                                  row[4].maybe_integer()};
      });
  return columns;
}

void write_columns(Transaction& transaction, std::int64_t table_id, const StoredColumns& columns) {
  transaction.execute("DELETE FROM _elek_columns WHERE table_id = ?", {table_id});
  for (const auto& [name, column] : columns)
    transaction.execute(
        "INSERT INTO _elek_columns VALUES (?, ?, ?, ?, ?, ?)",
        {table_id, name, column.type, column.key_position, column.ignored, column.generation});
}

StoredColumns wanted_columns(const RowLayout& layout) {
  StoredColumns columns;
  for (std::size_t index = 0; index < layout.slots().size(); ++index) {
    const RowLayout::Slot& slot = layout.slots()[index];
    if (slot.source == RowLayout::made_up) continue;
    columns[to_lower(slot.column.name)] = {
        slot.column.type.name(),
        index < layout.key().size() ? std::optional<std::int64_t>(index) : std::nullopt,
        index >= layout.key().size() + layout.compared().size()};
  }
  return columns;
}

std::string describe_key(const StoredColumns& columns) {
  std::map<std::int64_t, std::string> key;
  for (const auto& [name, column] : columns)
    if (column.key_position) key[*column.key_position] = name;
  return key.empty() ? "no key" : fmt::format("the key ({})", fmt::join(std::views::values(key), ", "));
}

[[noreturn]] void refuse(const TableRequest& request, const std::string& change) {
  throw Error(
      ErrorKind::usage, fmt::format("the table {} {}", request.target, change), request.place,
      fmt::format(
          "to migrate, set \"into\" to a new table, or rename the old one (ALTER TABLE {} RENAME TO ...); "
          "elek then loads all the files again",
          request.target.contains('.') ? request.target : quote_name(request.target)));
}

void verify_compatible(const TableRequest& request, const StoredColumns& stored,
                       const StoredColumns& wanted) {
  if (describe_key(stored) != describe_key(wanted))
    refuse(request,
           fmt::format("is stored with {}, but now has {}", describe_key(stored), describe_key(wanted)));
  for (const auto& [name, column] : stored) {
    const auto now = wanted.find(name);
    if (now != wanted.end() && now->second.type != column.type)
      refuse(request, fmt::format("stores {} as {}, but the contract now says {}", name, column.type,
                                  now->second.type));
    const bool compared = now != wanted.end() && !now->second.ignored;
    if (request.layout.keyless() && column.generation && compared == column.ignored)
      refuse(request, fmt::format("has no key, so its rows are known by their content, and whether {} is "
                                  "part of that has changed",
                                  name));
  }
}

std::int64_t enter(Transaction& transaction, const TableRequest& request, Report& report) {
  if (const auto dropped = find_table(transaction, request.target)) {
    report.warn(fmt::format(
        "the table {} is gone from the store, so it is made anew and all its files are loaded again",
        request.target));
    transaction.execute("UPDATE _elek_tables SET retired = 1 WHERE id = ?", {*dropped});
    transaction.execute("UPDATE _elek_versions SET arrived = NULL WHERE target = ?",
                        {to_lower(request.target)});
  }
  return transaction.integer(
      "INSERT INTO _elek_tables (name, target, generation) VALUES (?, ?, 0) RETURNING id",
      {request.name, to_lower(request.target)});
}

}  // namespace

std::optional<std::int64_t> find_table(Transaction& transaction, const std::string& target) {
  const std::int64_t id =
      transaction.integer("SELECT id FROM _elek_tables WHERE target = ? AND retired = 0", {to_lower(target)});
  return id != 0 ? std::optional(id) : std::nullopt;
}

void verify_current(Transaction& transaction, const Table& table) {
  if (transaction.integer("SELECT generation FROM _elek_tables WHERE id = ? AND retired = 0", {table.id}) !=
      table.generation)
    throw Outdated();
}

Table prepare_table(Transaction& transaction, const TableRequest& request, Report& report) {
  const TableShape shape = transaction.describe(request.target);
  const bool exists = !shape.columns.empty();
  const auto known_id = find_table(transaction, request.target);
  // Without elek's columns, it was dropped and another made under its name.
  const bool is_new = !known_id || shape.find("_elek_batch") == nullptr;
  if (!exists) transaction.create_table(request.target, request.layout);
  if (exists && is_new) adopt_table(transaction, request, shape, report);
  Table table{.id = is_new ? enter(transaction, request, report) : *known_id};

  const StoredColumns stored = read_columns(transaction, table.id);
  StoredColumns columns = wanted_columns(request.layout);
  if (!is_new) verify_compatible(request, stored, columns);
  table.generation = transaction.integer("SELECT generation FROM _elek_tables WHERE id = ?", {table.id});
  const std::int64_t next_generation = table.generation + 1;
  table.column_generations.resize(columns.size());
  for (const RowLayout::Slot& slot : request.layout.slots()) {
    if (slot.source == RowLayout::made_up) continue;
    const std::string name = to_lower(slot.column.name);
    const auto known = stored.find(name);
    const std::int64_t generation =
        known != stored.end() ? known->second.generation.value_or(next_generation) : next_generation;
    columns[name].generation = table.column_generations[slot.source] = generation;
    table.generation = std::max(table.generation, generation);
    if (is_new || known != stored.end()) continue;
    transaction.execute(fmt::format("ALTER TABLE {} ADD COLUMN {} {}",
                                    transaction.dialect().table(request.target), quote_name(slot.column.name),
                                    transaction.dialect().column_type(slot.column.type)));
    report.warn(fmt::format("added the column {} to {}; it is null in the rows stored so far",
                            slot.column.name, request.target));
  }
  for (const auto& [name, column] : stored)
    if (columns.try_emplace(name, column.type).second && column.generation)
      report.warn(fmt::format("the column {} has left the contract; {} keeps it, but new rows leave it null",
                              name, request.target));
  if (columns != stored) write_columns(transaction, table.id, columns);
  transaction.execute("UPDATE _elek_tables SET name = ?, generation = ? WHERE id = ?",
                      {request.name, table.generation, table.id});
  return table;
}

}  // namespace elek::ledger
