#include "batch/breaker/batch_breaker.h"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include <ranges>
#include "base/text.h"
#include "batch/breaker/scale_shift.h"
#include "ledger/scales.h"

namespace elek {

namespace {

// The last six batches, or as many more as it takes to have a fair number of values.
std::map<std::int64_t, Magnitudes> recent_levels(LedgerPort& ledger, const ledger::Batch& batch,
                                                 const std::string& column) {
  std::map<std::int64_t, Magnitudes> levels;
  int batches = 0;
  std::int64_t values = 0;
  for (const ledger::Scale& scale : ledger::recent_scales(ledger, batch, column)) {
    if (++batches > 6 && values >= 5 * scale_values_min) break;
    const Magnitudes seen = Magnitudes::from_text(scale.histogram);
    levels[scale.level].add(seen);
    values += seen.count();
  }
  return levels;
}

}  // namespace

void BatchBreaker::begin() {
  columns_.resize(table_.breaker.scale.size());
  for (std::vector<Bin>& bins : columns_) bins.assign(Magnitudes::bins, {});
}

void BatchBreaker::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot,
                        std::size_t /*worker*/) {
  slots_[slot].resize(columns_.size());
  for (const auto [column, observations] : std::views::zip(table_.breaker.scale, slots_[slot])) {
    observations.clear();
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      if (const auto bin = magnitude_at(chunk, verdict, row, column, table_.subject.columns[column].type))
        observations.push_back({chunk.origins[row].line, chunk.columns[column].values[row], *bin});
  }
}

void BatchBreaker::consume(std::size_t slot) {
  for (const auto [bins, observations] : std::views::zip(columns_, slots_[slot]))
    for (const Observation& observation : observations)
      if (bins[observation.bin].count++ == 0)
        bins[observation.bin] = {1, observation.line, observation.value};
}

std::string BatchBreaker::describe(std::size_t index, const Magnitudes& now, const Magnitudes& usual) const {
  const Column& column = table_.subject.columns[table_.breaker.scale[index]];
  return describe_move(column, now, usual, [&](const Magnitudes& far) {
    std::map<std::int64_t, Value> by_line;
    for (const std::size_t bin : std::views::keys(far.counts()))
      by_line[columns_[index][bin].line] = columns_[index][bin].value;
    std::vector<std::string> examples;
    for (const auto& [line, value] : std::views::take(by_line, 3))
      examples.push_back(fmt::format("{} in line {}", shown(value, column), line));
    return fmt::format("such as {}", fmt::join(examples, ", "));
  });
}

std::optional<Hold> BatchBreaker::judge_counts(const std::string& batch, Counts counts,
                                               const ReasonTally& reasons, std::int64_t replaceable) const {
  if (may_be_tiny_ && counts.rejected() < table_.breaker.min_rows) counts.received = 0;
  return trip_breaker(table_, batch, counts, reasons, replaceable);
}

// Conflicts can only add to the rejects, so a batch that fails here needs no merge.
std::optional<Hold> BatchBreaker::after_judging(const std::string& batch, const Judgement& judgement) {
  if (repeats_rejects_) return std::nullopt;
  Counts so_far{.received = judgement.received};
  so_far[Fate::quarantined] = judgement.quarantined;
  return judge_counts(batch, so_far, judgement.reasons, 0);
}

std::optional<Hold> BatchBreaker::after_merging(const std::string& batch, const Merged& merged) {
  Counts counts = merged.counts;
  counts.received -= merged.known_rejects + merged.swept;
  counts[Fate::quarantined] -= merged.known_rejects;
  return judge_counts(batch, counts, merged.reasons, merged.replaceable);
}

std::optional<Hold> BatchBreaker::before_merging(LedgerPort& ledger, const ledger::Batch& batch) {
  std::optional<Hold> hold;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    Magnitudes now;
    for (std::size_t bin = 0; bin < Magnitudes::bins; ++bin)
      if (columns_[index][bin].count != 0) now.add(bin, columns_[index][bin].count);
    if (now.count() == 0) continue;
    const std::string column = to_lower(table_.subject.columns[table_.breaker.scale[index]].name);
    const auto levels = recent_levels(ledger, batch, column);
    const auto nearest = std::ranges::min_element(levels, {}, [&](const auto& level) {
      return std::pair(has_moved(now, level.second), std::abs(excess_far(now, level.second)));
    });
    const bool moved = nearest != levels.end() && has_moved(now, nearest->second);
    if (moved && !hold) hold = {Cause::scale, describe(index, now, nearest->second), batch.name};
    ledger::add_scale(ledger, batch, column,
                      {nearest == levels.end() || moved ? batch.id : nearest->first, now.text()});
  }
  return table_.on_error == OnError::breaker ? hold : std::nullopt;
}

}  // namespace elek
