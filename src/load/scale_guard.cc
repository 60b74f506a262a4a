#include "load/scale_guard.h"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include <ranges>
#include "base/text.h"

namespace elek {

namespace {

constexpr std::int64_t values_min = 20;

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
        if (++batches > 6 && values >= 5 * values_min) return;
        const Magnitudes seen = Magnitudes::from_text(row[1].bytes());
        levels[row[0].integer()].add(seen);
        values += seen.count();
      });
  return levels;
}

std::string describe_factor(double factor) {
  const double size = std::max(factor, 1 / factor);
  const double power = std::pow(10, std::round(std::log10(size)));
  const bool is_round = size / power > 0.5 && size / power < 2;
  const char* guess = !is_round ? "" : power == 100 ? ": cents?" : power == 1000 ? ": another unit?" : "";
  return fmt::format("about {}{:.0f}x{}", factor < 1 ? "1/" : "", is_round ? power : size, guess);
}
}  // namespace

void ScaleGuard::begin() { columns_.assign(table_.breaker.scale.size(), std::vector<Bin>(Magnitudes::bins)); }

void ScaleGuard::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) {
  slots_[slot].resize(columns_.size());
  for (const auto [column, sightings] : std::views::zip(table_.breaker.scale, slots_[slot])) {
    sightings.clear();
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      const Value value = chunk.columns[column].values[row];
      if (value.is_null() || (verdict.rejected(row) && !verdict.deferred(row))) continue;
      if (const double number = to_double(value, table_.subject.columns[column].type); number != 0)
        sightings.push_back({chunk.origins[row].line, value, Magnitudes::bin_of(number)});
    }
  }
}

void ScaleGuard::consume(std::size_t slot) {
  for (const auto [bins, sightings] : std::views::zip(columns_, slots_[slot]))
    for (const Sighting& sighting : sightings)
      if (bins[sighting.bin].count++ == 0) bins[sighting.bin] = {1, sighting.line, sighting.value};
}

std::string ScaleGuard::describe(std::size_t index, const Magnitudes& now, const Magnitudes& usual) const {
  const Column& column = table_.subject.columns[table_.breaker.scale[index]];
  const double middle = usual.median();
  const bool above = now.far_from(middle, true, false).count() >= now.far_from(middle, false, true).count();
  const Magnitudes far = now.far_from(middle, above, !above);
  std::map<std::int64_t, Value> by_line;
  for (const std::size_t bin : std::views::keys(far.counts()))
    by_line[columns_[index][bin].line] = columns_[index][bin].value;
  std::vector<std::string> examples;
  for (const auto& [line, value] : std::views::take(by_line, 3))
    examples.push_back(fmt::format("{} in line {}", shown(value, column), line));
  return fmt::format(
      "{} has changed its scale ({}): {} of {} lie over tenfold {} the usual {}, such as {}", column.name,
      describe_factor(far.median() / middle), grouped(far.count()), counted(now.count(), "value"),
      above ? "above" : "below",
      column.sensitive ? "level" : fmt::format("{:g}", std::stod(fmt::format("{:.2g}", middle))),
      fmt::join(examples, ", "));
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
    const auto excess = [&](const auto& level) {
      return now.share_far_from(level.second.median()) - level.second.share_far_from(level.second.median());
    };
    const auto moved_from = [&](const auto& level) {
      return excess(level) >= 0.2 - 1e-9 && std::min(now.count(), level.second.count()) >= values_min;
    };
    const auto nearest = std::ranges::min_element(
        levels, {}, [&](const auto& level) { return std::pair(moved_from(level), std::abs(excess(level))); });
    const bool moved = nearest != levels.end() && moved_from(*nearest);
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
