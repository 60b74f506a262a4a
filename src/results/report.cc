#include "results/report.h"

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
  if (column.is_secret()) return masked_text;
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

std::string batch_words(const std::string& batch, const std::string& table, std::size_t tables) {
  return shell_word(batch.starts_with('-') ? "./" + batch : batch) +
         (tables > 1 ? " --table " + shell_word(table) : "");
}

void Report::warn(std::string message) {
  constexpr std::size_t warnings_max = 200;
  message = without_passwords(std::move(message));
  if (warnings.size() > warnings_max || std::ranges::contains(warnings, message)) return;
  warnings.push_back(warnings.size() < warnings_max ? std::move(message) : "further warnings are left out");
}

void Report::warn_of(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) warn(message);
}

bool Report::needs_a_person() const {
  return objects ||
         std::ranges::any_of(tables,
                             [](const TableReport& table) {
                               return !table.holds.empty() || table.escalated != 0 || table.lacks_rows;
                             }) ||
         std::ranges::contains(checks, Outcome::fail, &CheckResult::outcome);
}

bool Report::needs_another_try() const {
  return std::ranges::any_of(tables, [](const TableReport& table) { return table.awaiting_validator != 0; });
}

}  // namespace elek
