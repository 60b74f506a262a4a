#include "commands/init/files/partition_columns.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/partitions.h"

namespace elek {

void add_partition_columns(Draft& draft) {
  std::vector<std::string> folders;
  for (const std::string& file : draft.samples.names)
    for (const std::string& folder : partition_columns(file))
      if (!std::ranges::contains(folders, folder)) folders.push_back(folder);
  for (const std::string& folder : folders) {
    const std::string name = plain_name(folder);
    if (draft.find(folder) || draft.find(name)) continue;
    if (name.empty() || name.starts_with("elek_") || !is_utf8(folder)) {
      draft.doubts.push_back(
          fmt::format("the folders' {} is left out, as it cannot name a column", in_quotes(folder)));
      continue;
    }
    Draft::Property property{
        .column = {name}, .derived = fmt::format("partition(_file, '{}')", replace_all(folder, "'", "''"))};
    const auto is_a_day = [&](const std::string& file) {
      const Parsed day = parse_moment(partition_value(file, folder).value_or(""), Kind::date, {});
      return day && !day->repaired;
    };
    if (std::ranges::all_of(draft.samples.names, is_a_day)) {
      property.column.type = {Kind::date};
      property.derived = fmt::format("cast({} as date)", property.derived);
    }
    draft.properties.push_back(std::move(property));
    draft.decisions.emplace_back("derive: " + name, "only the folders' names give it");
  }
}

}  // namespace elek
