#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string_view>

#include "base/time/zone.h"
#include "types/spelling/date_pattern.h"
#include "types/spelling/habits.h"
#include "types/spelling/reading.h"

namespace elek {

// What to make of a wall-clock time that a zone shows twice.
enum class RepeatedHour : std::uint8_t { reject, earlier, later };

struct MomentStyle {
  std::optional<DatePattern> pattern;
  DateOrder order = DateOrder::undeclared;
  Zone zone;  // of timestamps without an offset
  RepeatedHour repeated_hour = RepeatedHour::reject;
  bool doubts_dots = false;
};

// Reads trimmed text as a date, time or timestamp: by the pattern, else in any spelling with one reading.
Parsed parse_moment(std::string_view text, Kind kind, const MomentStyle& style);
Parsed parse_moment(std::string_view text, Kind kind, const MomentStyle& style, MarksSeen& seen);

// The instant at which the style's zone shows `wall`.
std::expected<Micros, Misfit> to_instant(Micros wall, const MomentStyle& style);

}  // namespace elek
