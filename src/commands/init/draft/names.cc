#include "commands/init/draft/names.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "read/columns.h"

namespace elek {
namespace {

std::string column_name(const std::string& original, std::size_t index) {
  static const RE2 unnamed(R"(\(no name, field (\d+)\))");
  static const RE2 repeated(R"( \(field \d+\)$)");
  static const RE2 year(R"((18|19|20)\d\d)");
  if (std::string field; RE2::FullMatch(original, unnamed, &field)) return "column_" + field;
  std::string name = original;
  RE2::Replace(&name, repeated, "");
  name = plain_name(name);
  if (name.empty()) return fmt::format("column_{}", index + 1);
  // SQL would take it for a number.
  return !is_digit(name[0]) ? name : (RE2::FullMatch(name, year) ? "year_" : "col_") + name;
}

}  // namespace

std::string plain_name(std::string_view original) {
  static const RE2 hump(R"(([\p{Ll}\d])(\p{Lu}\p{Ll})|(\p{Ll})(\p{Lu}))");
  static const RE2 signs(R"([^\pL\pM\p{Nd}]+)");
  // PostgreSQL cuts names at 63 bytes, and a prefix or number may yet be added.
  constexpr std::size_t bytes_max = 54;
  std::string name =
      replace_all(replace_all(replace_all(compose(original), "%", " pct "), "#", " no "), "'", "");
  RE2::GlobalReplace(&name, hump, R"(\1\3 \2\4)");
  RE2::GlobalReplace(&name, signs, " ");
  name = change_case(trim(name), false).substr(0, bytes_max);
  while (!is_utf8(name)) name.pop_back();
  return replace_all(std::string(trim(name)), " ", "_");
}

void name_columns(std::vector<SampleColumn>& columns) {
  std::set<std::string> taken;
  // An original that is plain already keeps its name.
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const std::string name = column_name(columns[index].originals[0], index);
    if (std::ranges::contains(columns[index].originals, name) && taken.insert(name).second)
      columns[index].name = name;
  }
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const std::string name = column_name(columns[index].originals[0], index);
    for (int number = 1; columns[index].name.empty(); ++number)
      if (std::string free = number == 1 ? name : fmt::format("{}_{}", name, number);
          taken.insert(free).second)
        columns[index].name = std::move(free);
  }
  // Each label that is added may make another loose match ambiguous, so it takes two rounds.
  const std::vector<SampleColumn> all = columns;
  for (SampleColumn& column : columns) column.originals.clear();
  for (int round = 0; round < 2; ++round) {
    const ColumnNames names(labels_of(columns));
    for (std::size_t index = 0; index < columns.size(); ++index)
      for (const std::string& original : all[index].originals)
        if (names.find(original) != index && !std::ranges::contains(columns[index].originals, original))
          columns[index].originals.push_back(original);
  }
  for (SampleColumn& column : columns)
    if (!column.path.empty()) column.originals = {column.path};
}

std::vector<std::vector<std::string>> labels_of(const std::vector<SampleColumn>& columns) {
  std::vector<std::vector<std::string>> labels;
  for (const SampleColumn& column : columns) {
    labels.push_back({column.name});
    labels.back().insert(labels.back().end(), column.originals.begin(), column.originals.end());
  }
  return labels;
}

}  // namespace elek
