#include "ledger/past/layouts.h"

#include <nlohmann/json.hpp>

#include <numeric>
#include "base/text.h"
#include "ledger/tables/columns.h"

namespace elek::ledger {
namespace {

using Json = nlohmann::json;

std::map<std::int64_t, Json> read_definitions(LedgerPort& transaction, std::int64_t table_id) {
  std::map<std::int64_t, Json> definitions;
  transaction.query("SELECT id, definition FROM _elek_layouts WHERE table_id = ?", {table_id},
                    [&](SqlRow row) { definitions[row[0].integer()] = Json::parse(row[1].bytes()); });
  return definitions;
}

}  // namespace

std::int64_t enter_layout(LedgerPort& transaction, std::int64_t table_id, const RowLayout& layout,
                          const MergePolicy& policy) {
  Json json{{"columns", Json::array()},
            {"on_change", policy.on_change},
            {"replace", policy.replace},
            {"version",
             policy.version ? to_lower(layout.slots()[layout.slot_of(*policy.version)].column.name) : ""}};
  if (policy.is_shared) json["shared"] = true;
  for (const RowLayout::Slot& slot : layout.slots().subspan(layout.key().size()))
    json["columns"].push_back(Json::array({to_lower(slot.column.name), slot.column.type.name()}));
  const std::string definition = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::int64_t id = transaction.integer(
      "SELECT max(id) FROM _elek_layouts WHERE table_id = ? AND definition = ?", {table_id, definition});
  return id != 0 ? id
                 : transaction.integer(
                       "INSERT INTO _elek_layouts (table_id, definition) VALUES (?, ?) RETURNING id",
                       {table_id, definition});
}

std::map<std::int64_t, PastLayout> read_layouts(LedgerPort& transaction, std::int64_t table_id,
                                                const RowLayout& present) {
  std::map<std::int64_t, PastLayout> layouts;
  for (const auto& [id, json] : read_definitions(transaction, table_id)) {
    std::vector<Column> columns;
    for (const Json& column : json["columns"])
      columns.push_back({column[0], Type::named(column[1].get<std::string>()).value()});
    MergePolicy policy{json["on_change"], json["replace"], {}, json.contains("shared")};
    for (const RowLayout::Slot& slot : present.slots())
      if (json["version"] == to_lower(slot.column.name)) policy.version = slot.source;
    layouts.emplace(id, PastLayout{{columns, present}, policy, columns});
  }
  return layouts;
}

std::optional<RowLayout> stored_layout(LedgerPort& transaction, std::int64_t table_id, std::int64_t layout_id,
                                       const TableShape& shape) {
  std::map<std::int64_t, Json> named;  // by slot
  for (const auto& [name, column] : read_columns(transaction, table_id))
    if (column.key_position) named[*column.key_position] = Json::array({name, column.type});
  std::vector<std::size_t> key(named.size());
  std::ranges::iota(key, 0);
  const auto definitions = read_definitions(transaction, table_id);
  for (const Json& column : definitions.at(layout_id)["columns"]) named.emplace(std::ssize(named), column);
  std::vector<Column> columns;
  for (const Json& column : std::views::values(named)) {
    const TableShape::Column* found = shape.find(column[0].get<std::string>());
    if (found == nullptr) return std::nullopt;
    columns.push_back({found->name, Type::named(column[1].get<std::string>()).value()});
  }
  return RowLayout(columns, key, {});
}

void rename_in_layouts(LedgerPort& transaction, std::int64_t table_id,
                       const std::map<std::string, std::string>& names) {
  const auto rename = [&](Json& name) {
    if (const auto found = names.find(name); found != names.end()) name = found->second;
  };
  for (auto& [id, json] : read_definitions(transaction, table_id)) {
    for (Json& column : json["columns"]) rename(column[0]);
    rename(json["version"]);
    transaction.execute("UPDATE _elek_layouts SET definition = ? WHERE id = ?", {json.dump(), id});
  }
}

}  // namespace elek::ledger
