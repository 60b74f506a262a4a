#include "commands/init/draft/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/append.h"
#include "commands/init/draft/meanings.h"

namespace elek {

std::string Draft::names_of(const std::vector<std::size_t>& columns) const {
  const auto name = [&](std::size_t column) { return properties[column].column.name; };
  return fmt::to_string(fmt::join(std::views::transform(columns, name), ", "));
}

std::optional<std::size_t> Draft::find(std::string_view name) const {
  std::vector<std::vector<std::string>> labels;
  for (const Property& property : properties)
    append_all(labels.emplace_back(1, property.column.name), property.originals);
  const std::size_t found = ColumnNames(labels).find(name);
  return found != ColumnNames::none ? std::optional(found) : std::nullopt;
}

void Draft::name_properties(const std::vector<std::string>& originals) {
  for (const std::string& name : originals) samples.columns.push_back({.originals = {name}});
  name_columns(samples.columns);
  for (const SampleColumn& column : samples.columns) properties.push_back({{column.name}, column.originals});
}

void Draft::keep_as_text(Property& property, const std::string& why) {
  property.column.type = {Kind::text};
  property.nesting = Nesting::none;
  property.remark = "kept as text, since " + why;
  null_values.by_column.erase(property.column.name);
}

void Draft::classify() {
  for (Property& property : properties)
    if (meaning::is_personal(property.column)) property.column.secrecy = Secrecy::sums;
  const bool is_of_people =
      meaning::lists_people(samples.table) ||
      std::ranges::any_of(properties, [](const Property& property) { return property.column.is_secret(); });
  for (Property& property : properties) {
    Column& column = property.column;
    if (is_of_people && column.name == "name" && column.type.kind == Kind::text)
      column.secrecy = Secrecy::sums;
    if (column.is_secret() || meaning::may_name_people(column.name)) property.words.clear();
  }
}

}  // namespace elek
