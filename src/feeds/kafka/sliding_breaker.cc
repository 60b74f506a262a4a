#include "feeds/kafka/sliding_breaker.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "batch/breaker/breaker.h"
#include "types/line.h"

namespace elek {

SlidingBreaker::SlidingBreaker(const TableSettings& table, const Messages& messages,
                               const std::string& remembered)
    : metrics{static_cast<double>(table.breaker.min_rows)}, table_(table), messages_(messages) {
  if (remembered.empty()) return;
  const auto json = nlohmann::json::parse(remembered);
  json["seen"].get_to(seen_);
  json["rejected"].get_to(rejected_);
  json["rows"].get_to(metrics.rows);
  json["counts"].get_to(metrics.counts);
}

std::string SlidingBreaker::remembered() const {
  const nlohmann::json json{
      {"seen", seen_}, {"rejected", rejected_}, {"rows", metrics.rows}, {"counts", metrics.counts}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Hold> SlidingBreaker::pass_rejects() {
  std::optional<Hold> hold;
  const auto look_back = [&](std::int64_t from, std::int64_t over, std::int64_t offset) {
    while (!rejected_.empty() && rejected_.front() <= from - recent_messages) rejected_.pop_front();
    const BreakerSettings& breaker = table_.breaker;
    const std::int64_t count = std::ssize(rejected_);
    if (hold || (!has_too_many_rejects(count, over, breaker) && count != recent_messages)) return;
    hold = {Cause::rejected,
            fmt::format("up to offset {}, {} of the last {} were rejected, and max_rejected is {:.6g}%",
                        offset, grouped(count), counted(over, "message"), 100 * breaker.max_rejected)};
  };
  for (const std::int64_t offset : rejected_offsets) {
    rejected_.push_back(seen_ + 1 + (&messages_.at(offset) - messages_.all().data()));
    look_back(rejected_.back(), recent_messages, offset);
  }
  seen_ += std::ssize(messages_.all());
  // A young partition is judged on all that it has.
  if (seen_ < recent_messages && !rejected_offsets.empty())
    look_back(seen_, seen_, messages_.all().back().offset);
  return hold;
}

std::optional<Hold> SlidingBreaker::after_merging(const std::string& batch, const Merged& merged) {
  if (auto hold = trip_breaker(table_, batch, {.deleted = merged.swept}, merged.reasons, merged.replaceable))
    return hold;
  if (table_.on_error != OnError::breaker) return std::nullopt;
  std::ranges::sort(rejected_offsets);
  // A message counts once, however many of its elements are bad.
  rejected_offsets.erase(std::ranges::unique(rejected_offsets).begin(), rejected_offsets.end());
  std::optional<Hold> hold = pass_rejects();
  if (!hold) return hold;
  return Hold{hold->cause, std::move(hold->message), batch, merged.reasons};
}

}  // namespace elek
