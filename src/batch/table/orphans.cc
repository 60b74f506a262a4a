#include "batch/table/orphans.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "store/sql.h"

namespace elek {

std::string orphans_of(const Dialect& dialect, const Subject& child, const Parent& parent) {
  std::vector<std::string> filled;
  std::vector<std::string> equal;
  for (const auto [from, to] : std::views::zip(parent.from, parent.to)) {
    const std::string name = quote_name(child.columns[from].name);
    filled.push_back(fmt::format("c.{} IS NOT NULL", name));
    equal.push_back(fmt::format("p.{} = c.{}", quote_name(to.name), name));
  }
  return fmt::format("{} AS c WHERE {} AND NOT EXISTS (SELECT 1 FROM {} AS p WHERE {})",
                     dialect.table(child.target), fmt::join(filled, " AND "), dialect.table(parent.target),
                     fmt::join(equal, " AND "));
}

}  // namespace elek
