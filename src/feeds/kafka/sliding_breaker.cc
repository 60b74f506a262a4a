#include "feeds/kafka/sliding_breaker.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "batch/breaker/breaker.h"
#include "batch/breaker/scale_shift.h"
#include "types/line.h"

namespace elek {

SlidingBreaker::SlidingBreaker(const TableSettings& table, const Messages& messages,
                               const std::string& remembered, const Resources& resources)
    : metrics{static_cast<double>(table.breaker.min_rows)},
      table_(table),
      messages_(messages),
      scales_(table.on_error == OnError::breaker ? table.breaker.scale.size() : 0),
      slots_(slots_for(resources.workers())) {
  if (remembered.empty()) return;
  const auto json = nlohmann::json::parse(remembered);
  json["seen"].get_to(seen_);
  json["rejected"].get_to(rejected_);
  json["rows"].get_to(metrics.rows);
  json["counts"].get_to(metrics.counts);
  for (const auto [column, scale] : std::views::zip(table.breaker.scale, scales_))
    if (const auto kept = json["scales"].find(table.subject.columns[column].name);
        kept != json["scales"].end()) {
      (*kept)["seen"].get_to(scale.seen);
      (*kept)["bins"].get_to(scale.bins);
    }
}

std::string SlidingBreaker::remembered() const {
  nlohmann::json json{{"seen", seen_},
                      {"rejected", rejected_},
                      {"rows", metrics.rows},
                      {"counts", metrics.counts},
                      {"scales", nlohmann::json::object()}};
  for (const auto [column, scale] : std::views::zip(table_.breaker.scale, scales_))
    json["scales"][table_.subject.columns[column].name] = {{"seen", scale.seen}, {"bins", scale.bins}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void SlidingBreaker::begin() {
  for (Scale& scale : scales_) scale.incoming.clear();
}

void SlidingBreaker::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot,
                          std::size_t /*worker*/) {
  slots_[slot].resize(scales_.size());
  for (const auto [column, observations] : std::views::zip(table_.breaker.scale, slots_[slot])) {
    observations.clear();
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      if (const auto bin = magnitude_at(chunk, verdict, row, column, table_.subject.columns[column].type))
        observations.push_back({record_line(chunk.origins[row].line), *bin});
  }
}

void SlidingBreaker::consume(std::size_t slot) {
  for (const auto [scale, observations] : std::views::zip(scales_, slots_[slot]))
    scale.incoming.insert(scale.incoming.end(), observations.begin(), observations.end());
}

std::optional<Hold> SlidingBreaker::pass_rejects() {
  std::optional<Hold> hold;
  const auto look_back = [&](std::int64_t from, std::int64_t over, std::int64_t offset) {
    while (!rejected_.empty() && rejected_.front() <= from - recent_messages) rejected_.pop_front();
    const BreakerSettings& breaker = table_.breaker;
    const std::int64_t count = std::ssize(rejected_);
    if (hold || (!exceeds(count, over, breaker.max_rejected, breaker.min_rows) && count != recent_messages))
      return;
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

std::optional<Hold> SlidingBreaker::pass_values(Scale& scale, const Column& column) {
  std::optional<Hold> hold;
  Magnitudes usual;
  Magnitudes now;
  std::size_t older = 0;
  for (const std::size_t bin : scale.bins) now.add(bin, 1);
  for (const auto [offset, bin] : scale.incoming) {
    scale.bins.push_back(bin);
    now.add(bin, 1);
    for (; older < scale.bins.size() / 2 || scale.bins.size() - older > recent_messages; ++older) {
      now.add(scale.bins[older], -1);
      usual.add(scale.bins[older], 1);
    }
    if (older > recent_messages) {
      usual.add(scale.bins.front(), -1);
      scale.bins.pop_front();
      --older;
    }
    if (++scale.seen % scale_values_min != 0 || hold || !has_moved(now, usual)) continue;
    hold = {Cause::scale, describe_move(column, now, usual, [&](const Magnitudes&) {
              return fmt::format("up to offset {}", offset);
            })};
  }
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
  for (const auto [column, scale] : std::views::zip(table_.breaker.scale, scales_))
    if (auto moved = pass_values(scale, table_.subject.columns[column]); !hold) hold = std::move(moved);
  if (!hold) return hold;
  return Hold{hold->cause, std::move(hold->message), batch, merged.reasons};
}

}  // namespace elek
