#include "spec/contract/contract.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {

std::vector<Column> TableContract::columns() const {
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (const Field& field : fields) columns.push_back(field.column);
  return columns;
}

std::optional<std::size_t> TableContract::find(std::string_view label) const {
  for (std::size_t index = 0; index < fields.size(); ++index)
    if (fields[index].column.name == label) return index;
  const std::string folded = fold(label);
  for (std::size_t index = 0; index < fields.size(); ++index)
    if (std::ranges::contains(fields[index].labels, folded, fold)) return index;
  return std::nullopt;
}

std::size_t TableContract::column_named(std::string_view label, const Place& place) const {
  if (const auto index = find(label)) return *index;
  std::vector<std::string_view> known;
  known.reserve(fields.size());
  for (const Field& field : fields) known.emplace_back(field.column.name);
  throw Error(ErrorKind::usage, fmt::format("the contract has no column {}", in_quotes(label)), place,
              suggest(label, known));
}

std::size_t TableContract::column_named(const Setting& setting) const {
  return column_named(setting.text(), setting.place());
}

std::vector<std::size_t> TableContract::columns_named(const Setting& list) const {
  std::vector<std::size_t> indices;
  for (const Setting& item : list.items()) {
    const std::size_t index = column_named(item);
    if (std::ranges::contains(indices, index)) item.fail(in_quotes(item.text()) + " is listed twice");
    indices.push_back(index);
  }
  return indices;
}

std::string TableContract::names_of(std::span<const std::size_t> indices) const {
  std::string names;
  for (const std::size_t index : indices) names += (names.empty() ? "" : ", ") + fields[index].column.name;
  return names;
}

bool TableContract::is_called(std::string_view label) const {
  return equal_ignoring_case(name, label) || equal_ignoring_case(physical_name, label);
}

const TableContract& Contract::table(std::string_view name, const Place& asker) const {
  auto found =
      std::ranges::find_if(tables, [&](const TableContract& table) { return table.is_called(name); });
  if (tables.size() == 1) found = tables.begin();
  if (found != tables.end() && !found->fields.empty()) return *found;
  if (tables.empty() || found != tables.end())
    throw Error(ErrorKind::usage, "the contract describes no columns", asker,
                "list them under \"schema\" and \"properties\"");
  std::vector<std::string_view> known;
  known.reserve(tables.size());
  for (const TableContract& table : tables) known.emplace_back(table.name);
  if (name.empty())
    throw Error(ErrorKind::usage, "the contract describes several tables", asker,
                "name one with --table: " + suggest("", known));
  throw Error(ErrorKind::usage, "the contract has no object " + in_quotes(name), asker, suggest(name, known));
}

}  // namespace elek
