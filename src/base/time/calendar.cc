#include "base/time/calendar.h"

#include <array>
#include <charconv>
#include <chrono>
#include <utility>

#include "base/text.h"

namespace elek {
namespace {

namespace chrono = std::chrono;

chrono::year_month_day civil_from_days(std::int64_t days) { return chrono::sys_days(chrono::days(days)); }

Micros midnight(chrono::year_month_day date) {
  return chrono::sys_days(date).time_since_epoch().count() * day;
}

template <int Width>
char* write_digits(char* out, std::uint32_t number) {
  for (int i = Width - 1; i >= 0; --i, number /= 10) out[i] = static_cast<char>('0' + (number % 10));
  return out + Width;
}

}  // namespace

std::optional<std::int64_t> days_from_civil(int year, int month, int day_of_month) {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day_of_month < 1 || day_of_month > 31)
    return std::nullopt;
  const chrono::year_month_day date = chrono::year(year) / month / day_of_month;
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date).time_since_epoch().count();
}

Micros period_start(Micros moment, Period period) {
  const std::int64_t days = floor_div(moment, day);
  constexpr std::int64_t first_monday = 4;
  switch (period) {
    case Period::hour: return floor_div(moment, hour) * hour;
    case Period::day: return days * day;
    case Period::week: return ((floor_div(days - first_monday, 7) * 7) + first_monday) * day;
    case Period::month: {
      const auto date = civil_from_days(days);
      return midnight(date.year() / date.month() / 1);
    }
  }
  std::unreachable();
}

Micros period_end(Micros moment, Period period) {
  constexpr std::array longest{hour, day, 7 * day, 31 * day};
  return period_start(period_start(moment, period) + longest[std::to_underlying(period)], period);
}

char* write_date(char* out, std::int64_t days) {
  const auto date = civil_from_days(days);
  out = write_digits<4>(out, static_cast<std::uint32_t>(static_cast<int>(date.year())));
  *out++ = '-';
  out = write_digits<2>(out, static_cast<unsigned>(date.month()));
  *out++ = '-';
  return write_digits<2>(out, static_cast<unsigned>(date.day()));
}

char* write_time(char* out, Micros of_day) {
  const auto seconds = static_cast<std::uint32_t>(of_day / second);
  out = write_digits<2>(out, seconds / 3600);
  *out++ = ':';
  out = write_digits<2>(out, seconds / 60 % 60);
  *out++ = ':';
  out = write_digits<2>(out, seconds % 60);
  if (of_day % second == 0) return out;
  *out++ = '.';
  return write_digits<6>(out, static_cast<std::uint32_t>(of_day % second));
}

char* write_timestamp(char* out, Micros moment) {
  const std::int64_t days = floor_div(moment, day);
  out = write_date(out, days);
  *out++ = ' ';
  return write_time(out, moment - (days * day));
}

std::string timestamp_text(Micros moment) {
  std::array<char, moment_text_max> text{};
  return {text.data(), write_timestamp(text.data(), moment)};
}

std::string utc_text(Micros instant) { return replace_all(timestamp_text(instant), " ", "T") + 'Z'; }

std::optional<Micros> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Micros>, 6> units{
      {{"ms", 1000}, {"s", second}, {"m", minute}, {"h", hour}, {"d", day}, {"w", 7 * day}}};
  if (text == "0") return 0;
  std::int64_t count = 0;
  const auto [rest, fault] = std::from_chars(text.begin(), text.end(), count);
  if (fault != std::errc{} || count < 0) return std::nullopt;
  for (const auto& [name, length] : units)
    if (trim({rest, text.end()}) == name && count <= latest_moment / length) return count * length;
  return std::nullopt;
}

std::string duration_words(Micros duration) {
  if (duration >= 2 * day || duration == day) return counted(duration / day, "day");
  if (duration >= hour) return counted(duration / hour, "hour");
  return duration >= minute ? counted(duration / minute, "minute") : counted(duration / second, "second");
}

Micros steady_now() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

Micros now() {
  return chrono::duration_cast<chrono::microseconds>(chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace elek
