#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace elek {

// A duration, or a moment counted from 1970-01-01 00:00: in UTC, or on a zone's wall clock.
using Micros = std::int64_t;

constexpr Micros second = 1'000'000;
constexpr Micros minute = 60 * second;
constexpr Micros hour = 60 * minute;
constexpr Micros day = 24 * hour;

// The years 1 to 9999, which every store holds and whose text sorts in order.
constexpr Micros earliest_moment = -719'162 * day;
constexpr Micros latest_moment = (2'932'897 * day) - 1;

constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

// Days since 1970-01-01, or nothing if there is no such date.
std::optional<std::int64_t> days_from_civil(int year, int month, int day_of_month);

enum class Period : std::uint8_t { hour, day, week, month };

constexpr std::array<std::string_view, 4> period_names{"hour", "day", "week", "month"};

// Weeks start on Monday.
Micros period_start(Micros moment, Period period);
Micros period_end(Micros moment, Period period);

// Each writes at most this many characters and returns their end.
constexpr std::size_t moment_text_max = 26;
char* write_date(char* out, std::int64_t days);   // 2026-07-01
char* write_time(char* out, Micros of_day);       // 09:30:00[.ffffff]
char* write_timestamp(char* out, Micros moment);  // 2026-07-01 09:30:00[.ffffff]
std::string timestamp_text(Micros moment);
std::string utc_text(Micros instant);  // 2026-07-01T09:30:00[.ffffff]Z

// "500ms", "5s", "30m", "12h", "2d", "1w" or "0".
std::optional<Micros> parse_duration(std::string_view text);

// In its largest unit, for people: "31 days".
std::string duration_words(Micros duration);

Micros now();
// For intervals: it never goes back when the clock is set.
Micros steady_now();

}  // namespace elek
