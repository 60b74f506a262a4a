#include "results/fates.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <nlohmann/json.hpp>
#include "base/json.h"
#include "types/line.h"

namespace elek {

Counts& Counts::operator+=(const Counts& other) {
  received += other.received;
  for (std::size_t fate = 0; fate < fates.size(); ++fate) fates[fate] += other.fates[fate];
  repaired += other.repaired;
  late += other.late;
  lost += other.lost;
  deleted += other.deleted;
  forgotten += other.forgotten;
  return *this;
}

Counts& Counts::operator-=(const Counts& other) {
  Counts negative = other;
  negative.for_each([](std::string_view, std::int64_t& count) { count = -count; });
  return *this += negative;
}

bool Counts::balanced() const {
  return std::reduce(fates.begin(), fates.end()) == received && std::ranges::min(fates) >= 0;
}

Counts Counts::rebalanced() const {
  Counts counts = *this;
  counts.for_each([](std::string_view, std::int64_t& count) { count = std::max<std::int64_t>(count, 0); });
  std::int64_t missing = received - std::reduce(counts.fates.begin(), counts.fates.end());
  for (const Fate fate :
       {Fate::stale, Fate::duplicate, Fate::updated, Fate::loaded, Fate::conflict, Fate::quarantined}) {
    const std::int64_t added = std::max(missing, -counts[fate]);
    counts[fate] += added;
    missing -= added;
  }
  return counts;
}

Counts Counts::all_halted(std::int64_t rows) {
  Counts counts{.received = rows};
  counts[Fate::halted] = rows;
  return counts;
}

Repairs& Repairs::operator+=(const Repairs& other) {
  for (const auto& [column, values] : other.by_column) by_column[column] += values;
  return *this;
}

std::vector<std::pair<std::string, std::int64_t>> Repairs::sorted() const {
  std::vector<std::pair<std::string, std::int64_t>> columns(by_column.begin(), by_column.end());
  std::ranges::stable_sort(columns, std::greater(), [](const auto& column) { return column.second; });
  return columns;
}

std::string to_json(const std::vector<Reason>& reasons) {
  std::string json = "[";
  for (const Reason& reason : reasons) {
    json += json.size() == 1 ? R"({"column":)" : R"(,{"column":)";
    if (reason.column.empty()) {
      json += "null";
    } else {
      append_json_string(json, reason.column);
    }
    json += R"(,"rule":)";
    append_json_string(json, reason.rule);
    json += R"(,"message":)";
    append_json_string(json, reason.message);
    json += '}';
  }
  return json + ']';
}

std::string in_words(const std::vector<Reason>& reasons) {
  std::string words;
  for (const Reason& reason : reasons)
    words += (words.empty() ? "" : "; ") + (reason.column.empty() ? reason.rule : reason.column) + ": " +
             reason.message;
  return words;
}

std::vector<Reason> reasons_from_json(std::string_view json) {
  std::vector<Reason> reasons;
  for (const nlohmann::json& entry : nlohmann::json::parse(json, nullptr, false)) {
    const auto text = [&](const char* key) {
      return entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
    };
    reasons.push_back({text("column"), text("rule"), text("message")});
  }
  return reasons;
}

void ReasonTally::add_row(const std::vector<Reason>& reasons, const std::string& batch, std::int64_t line) {
  for (auto reason = reasons.begin(); reason != reasons.end(); ++reason)
    if (std::ranges::none_of(reasons.begin(), reason, [&](const Reason& earlier) {
          return earlier.column == reason->column && earlier.rule == reason->rule;
        }))
      add({*reason, batch, record_line(line), 1});
}

void ReasonTally::add(const ReasonCount& more) {
  const auto known = std::ranges::find_if(counts_, [&](const ReasonCount& count) {
    return count.example.column == more.example.column && count.example.rule == more.example.rule;
  });
  if (known == counts_.end()) {
    counts_.push_back(more);
    return;
  }
  const std::int64_t rows = known->rows + more.rows;
  if (known->batch == more.batch && more.line < known->line) *known = more;
  known->rows = rows;
}

void ReasonTally::add(const ReasonTally& more) {
  for (const ReasonCount& count : more.counts_) add(count);
}

std::vector<ReasonCount> ReasonTally::sorted() const {
  std::vector<ReasonCount> counts = counts_;
  std::erase_if(counts, [](const ReasonCount& count) { return count.rows == 0; });
  std::ranges::sort(counts, [](const ReasonCount& a, const ReasonCount& b) {
    return std::tie(b.rows, a.example.column, a.example.rule) <
           std::tie(a.rows, b.example.column, b.example.rule);
  });
  return counts;
}

}  // namespace elek
