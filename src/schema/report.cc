#include "schema/report.h"

#include <utility>

#include <fmt/format.h>
#include <algorithm>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {

Listing::Cell::Cell(const std::string& words) : text(words), json() {
  append_json_string(json, is_utf8(words) ? words : printable(words));
}

Listing::Cell::Cell(std::int64_t number) : text(grouped(number)), json(std::to_string(number)) {}

Listing::Cell Listing::Cell::of(Value value, const Column& column) {
  if (value.is_null()) return {};
  if (column.sensitive) return "(masked)";
  Cell cell(
      column.type.kind == Kind::real ? fmt::format("{:.10g}", value.real()) : to_text(value, column.type),
      "");
  append_json(cell.json, value, column.type);
  return cell;
}

std::optional<std::int64_t> TopicReport::lag() const {
  std::int64_t total = 0;
  for (const Partition& partition : partitions) {
    if (!partition.end) return std::nullopt;
    total += partition.lag();
  }
  return partitions.empty() ? std::nullopt : std::optional(total);
}

void TableReport::forget_unsettled() {
  for (const Fate fate : {Fate::halted, Fate::unverified}) counts.received -= std::exchange(counts[fate], 0);
  for (const Hold& hold : std::exchange(holds, {})) counts.lost -= std::min(hold.lost, counts.lost);
  batches.held = batches.waiting = 0;
}

void Report::warn(std::string message) {
  constexpr std::size_t warnings_max = 200;
  if (warnings.size() > warnings_max || std::ranges::contains(warnings, message)) return;
  warnings.push_back(warnings.size() < warnings_max ? std::move(message) : "further warnings are left out");
}

bool Report::needs_a_person() const {
  return objects ||
         std::ranges::any_of(
             tables, [](const TableReport& table) { return !table.holds.empty() || table.escalated != 0; }) ||
         std::ranges::contains(checks, Outcome::fail, &CheckResult::outcome);
}

bool Report::needs_another_try() const {
  return std::ranges::any_of(tables, [](const TableReport& table) { return table.awaiting_validator != 0; });
}

}  // namespace elek
