#include "load/scale_guard.h"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include <ranges>
#include "base/text.h"
#include "load/scale_shift.h"

namespace elek {

namespace {

// The last six batches, or as many more as it takes to have a fair number of values.
std::map<std::int64_t, Magnitudes> recent_levels(Transaction& transaction, const ledger::Batch& batch,
                                                 const std::string& column) {
  std::map<std::int64_t, Magnitudes> levels;
  int batches = 0;
  std::int64_t values = 0;
  transaction.query(
      "SELECT level, histogram FROM _elek_scales WHERE table_id = ? AND column_name = ? AND batch_id <> ? "
      "ORDER BY batch_id DESC LIMIT 100",
      {batch.table_id, column, batch.id}, [&](SqlRow row) {
        if (++batches > 6 && values >= 5 * scale_values_min) return;
        const Magnitudes seen = Magnitudes::from_text(row[1].bytes());
        levels[row[0].integer()].add(seen);
        values += seen.count();
      });
  return levels;
}

}  // namespace

void ScaleGuard::begin() { columns_.assign(table_.breaker.scale.size(), std::vector<Bin>(Magnitudes::bins)); }

void ScaleGuard::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) {
  slots_[slot].resize(columns_.size());
  for (const auto [column, sightings] : std::views::zip(table_.breaker.scale, slots_[slot])) {
    sightings.clear();
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      if (const auto bin = magnitude_at(chunk, verdict, row, column, table_.subject.columns[column].type))
        sightings.push_back({chunk.origins[row].line, chunk.columns[column].values[row], *bin});
  }
}

void ScaleGuard::consume(std::size_t slot) {
  for (const auto [bins, sightings] : std::views::zip(columns_, slots_[slot]))
    for (const Sighting& sighting : sightings)
      if (bins[sighting.bin].count++ == 0) bins[sighting.bin] = {1, sighting.line, sighting.value};
}

std::string ScaleGuard::describe(std::size_t index, const Magnitudes& now, const Magnitudes& usual) const {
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

std::optional<Hold> ScaleGuard::enter(Transaction& transaction, const ledger::Batch& batch) const {
  std::optional<Hold> hold;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    Magnitudes now;
    for (std::size_t bin = 0; bin < Magnitudes::bins; ++bin)
      if (columns_[index][bin].count != 0) now.add(bin, columns_[index][bin].count);
    if (now.count() == 0) continue;
    const std::string column = to_lower(table_.subject.columns[table_.breaker.scale[index]].name);
    const auto levels = recent_levels(transaction, batch, column);
    const auto nearest = std::ranges::min_element(levels, {}, [&](const auto& level) {
      return std::pair(has_moved(now, level.second), std::abs(excess_far(now, level.second)));
    });
    const bool moved = nearest != levels.end() && has_moved(now, nearest->second);
    if (moved && !hold) hold = {Cause::scale, describe(index, now, nearest->second), batch.name};
    // A batch that was halted is here already.
    if (transaction.integer(
            "SELECT 1 FROM _elek_scales WHERE table_id = ? AND column_name = ? AND batch_id = ?",
            {batch.table_id, column, batch.id}) != 0)
      continue;
    transaction.execute("INSERT INTO _elek_scales VALUES (?, ?, ?, ?, ?)",
                        {batch.table_id, column, batch.id,
                         nearest == levels.end() || moved ? batch.id : nearest->first, now.text()});
  }
  return hold;
}

}  // namespace elek
