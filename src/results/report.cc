#include "results/report.h"

#include <utility>

#include <fmt/format.h>
#include <algorithm>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

// As the exit codes go: 2, 3 and 1.
bool is_graver(const TableReport& table, const Error* other) {
  const auto rank = [](const Error& error) {
    return error.kind() == ErrorKind::usage ? 2 : error.kind() == ErrorKind::unavailable ? 1 : 0;
  };
  return table.error && (other == nullptr || rank(*table.error) > rank(*other));
}

}  // namespace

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

std::string label_of(const std::string& table, const std::string& sender) {
  return sender.empty() ? table : table + " from " + sender;
}

void TableReport::add_up() {
  if (senders.empty()) return;
  batches = {};
  counts = {};
  reasons = {};
  repairs = {};
  holds.clear();
  error.reset();
  awaiting_validator = escalated = 0;
  lacks_rows = false;
  for (const TableReport& sender : senders) {
    batches = {batches.committed + sender.batches.committed, batches.unchanged + sender.batches.unchanged,
               batches.held + sender.batches.held, batches.waiting + sender.batches.waiting};
    counts += sender.counts;
    reasons.add(sender.reasons);
    repairs += sender.repairs;
    holds.insert(holds.end(), sender.holds.begin(), sender.holds.end());
    awaiting_validator += sender.awaiting_validator;
    escalated += sender.escalated;
    lacks_rows = lacks_rows || sender.lacks_rows;
    if (!is_graver(sender, error ? &*error : nullptr)) continue;
    error = sender.error;
    failing_since = sender.failing_since;
  }
}

std::string batch_words(const std::string& batch, const std::string& table, const std::string& sender,
                        std::size_t tables) {
  return shell_word(batch.starts_with('-') ? "./" + batch : batch) +
         (tables > 1 ? " --table " + shell_word(table) : "") +
         (sender.empty() ? "" : " --source " + shell_word(sender));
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

const Error* Report::gravest_error() const {
  if (error) return &*error;
  const Error* gravest = nullptr;
  for (const TableReport& table : tables)
    if (table.failing_since.empty() && is_graver(table, gravest)) gravest = &*table.error;
  return gravest;
}

bool Report::needs_a_person() const {
  return objects ||
         std::ranges::any_of(tables,
                             [](const TableReport& table) {
                               return !table.holds.empty() || table.escalated != 0 || table.lacks_rows ||
                                      !table.failing_since.empty() ||
                                      (table.error && table.error->kind() != ErrorKind::unavailable);
                             }) ||
         std::ranges::contains(checks, Outcome::fail, &CheckResult::outcome);
}

bool Report::needs_another_try() const {
  return std::ranges::any_of(tables, [](const TableReport& table) {
    return table.awaiting_validator != 0 ||
           (table.error && table.failing_since.empty() && table.error->kind() == ErrorKind::unavailable);
  });
}

}  // namespace elek
