#include "batch/profile/observations.h"

#include <ranges>

#include "base/parallel.h"
#include "batch/merging/merged.h"
#include "batch/profile/profile.h"
#include "types/line.h"

namespace elek {

Observations::Observations(const TableSettings& table, BatchKind kind, const Resources& resources)
    : table_(table), is_a_stream_(kind == BatchKind::range), slot_count_(slots_for(resources.workers())) {
  for (std::size_t column = 0; column < table.subject.columns.size(); ++column)
    has_a_scale_.push_back(has_a_scale(table, column));
}

void Observations::begin() {
  rows = 0;
  sampled = 0;
  slots_.resize(slot_count_);
  columns.assign(has_a_scale_.size(), {});
  in_stretch_.assign(columns.size(), 0);
}

// It goes by the line, so that the size of chunks plays no part.
double Observations::weight_of(std::int64_t line) const {
  constexpr std::int64_t lines_in_full = 4096;
  if (is_a_stream_ || record_line(line) < lines_in_full) return 1;
  return (static_cast<std::uint64_t>(line) * 0x9e37'79b9'7f4a'7c15) >> 58U == 0 ? 64 : 0;
}

void Observations::look_at(std::size_t column, std::span<const Value> values, const Verdict& verdict,
                           Slot& slot) const {
  const auto is_filled = [&](std::size_t row) {
    return !is_blank(values[row], table_.subject.columns[column].type) || values[row].is_spoilt();
  };
  Seen& seen = slot.columns[column];
  seen.sizes.clear();
  seen.has_a_value = false;
  seen.filled = 0;
  seen.rows_since = 0;
  for (std::size_t row = values.size(); row-- > 0 && !seen.has_a_value;) {
    if (verdict.malformed(row)) continue;
    seen.has_a_value = is_filled(row);
    seen.rows_since += seen.has_a_value ? 0 : 1;
  }
  for (std::uint32_t index = 0; seen.has_a_value && index < slot.sampled.size(); ++index) {
    const std::uint32_t row = slot.sampled[index];
    seen.filled += is_filled(row) ? weight_of(slot.lines[index]) : 0;
    if (!has_a_scale_[column] || values[row].is_null() || (verdict.rejected(row) && !verdict.deferred(row)))
      continue;
    if (const double number = to_double(values[row], table_.subject.columns[column].type); number != 0)
      seen.sizes.push_back({Magnitudes::bin_of(number), index, values[row]});
  }
}

void Observations::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot,
                        std::size_t /*worker*/) {
  Slot& own = slots_[slot];
  own.rows = 0;
  own.sampled.clear();
  own.lines.clear();
  own.columns.resize(columns.size());
  for (std::uint32_t row = 0; row < chunk.rows(); ++row) {
    if (verdict.malformed(row)) continue;
    ++own.rows;
    if (weight_of(chunk.origins[row].line) == 0) continue;
    own.sampled.push_back(row);
    own.lines.push_back(chunk.origins[row].line);
  }
  for (std::size_t column = 0; column < columns.size(); ++column)
    look_at(column, std::span(chunk.columns[column].values).first(chunk.rows()), verdict, own);
}

void Observations::consume(std::size_t slot) {
  constexpr int stretch_size = 200;
  const Slot& own = slots_[slot];
  rows += own.rows;
  for (const std::int64_t line : own.lines) sampled += weight_of(line);
  for (const auto [column, seen, in_stretch] : std::views::zip(columns, own.columns, in_stretch_)) {
    column.has_a_value = column.has_a_value || seen.has_a_value;
    column.filled += seen.filled;
    column.rows_since = seen.rows_since + (seen.has_a_value ? 0 : column.rows_since);
    for (const auto& [bin, row, value] : seen.sizes) {
      if (column.stretches.empty() || (is_a_stream_ && ++in_stretch % stretch_size == 0))
        column.stretches.emplace_back();
      Magnitudes& stretch = column.stretches.back();
      if (!stretch.has(bin)) column.examples.try_emplace(bin, record_line(own.lines[row]), value);
      stretch.add(bin, weight_of(own.lines[row]));
    }
  }
}

}  // namespace elek
