#include "schema/report.h"

#include <algorithm>

namespace elek {

void Report::warn(std::string message) {
  constexpr std::size_t warnings_max = 200;
  if (warnings.size() > warnings_max || std::ranges::contains(warnings, message)) return;
  warnings.push_back(warnings.size() < warnings_max ? std::move(message) : "further warnings are left out");
}

bool Report::needs_a_person() const {
  return std::ranges::any_of(tables, [](const TableReport& table) { return !table.holds.empty(); }) ||
         std::ranges::contains(checks, Outcome::fail, &CheckResult::outcome);
}

}  // namespace elek
