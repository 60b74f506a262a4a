#include "read/xlsx/number_format.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>
#include <cmath>

#include "base/text.h"
#include "base/time/calendar.h"

namespace elek {
namespace {

// The part of a format for one kind of number, without what is merely printed.
struct Section {
  std::string signs;  // in lower case
  std::vector<std::string> brackets;

  [[nodiscard]] std::size_t padded_digits() const {
    const auto zeros = static_cast<std::size_t>(std::ranges::count(signs, '0'));
    const bool is_plain =
        signs.find_first_of(",%e/") == std::string::npos && std::ranges::count(signs, '.') != 1;
    return is_plain && zeros > 1 ? std::min<std::size_t>(zeros, 64) : 0;
  }
};

std::vector<Section> sections_of(std::string_view code) {
  std::vector<Section> sections(1);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == '"' || code[at] == '[') {
      const std::size_t end = std::min(code.find(code[at] == '"' ? '"' : ']', at + 1), code.size());
      if (code[at] == '[') sections.back().brackets.push_back(to_lower(code.substr(at + 1, end - at - 1)));
      at = end;
    } else if (code[at] == '\\' || code[at] == '_' || code[at] == '*') {
      ++at;
    } else if (code[at] == ';') {
      sections.emplace_back();
    } else {
      sections.back().signs += to_lower(code[at]);
    }
  }
  return sections;
}

std::string duration_text(Micros length) {
  const std::string clock = timestamp_text(std::abs(length) % hour).substr(13);
  return fmt::format("{}{:02}{}", length < 0 ? "-" : "", std::abs(length) / hour, clock);
}

// A serial number counts days, to about a millisecond.
ShownValue shown_moment(double serial, const NumberFormat& format, Calendar calendar) {
  const auto no_day = [&] {
    return ShownValue{CellForm::unreadable,
                      fmt::format("day {} of a spreadsheet, which is in no calendar", serial)};
  };
  if (std::abs(serial) > 3e6) return no_day();
  const Micros length = std::llround(serial * 86'400'000) * 1000;
  // A clock that shows no date, on a number that is one, hides it.
  if (format.elapsed || (!format.date && serial < 1000)) return {.text = duration_text(length)};
  // Excel takes 1900 for a leap year, so its days before March are one off.
  const bool has_leap_day = calendar == Calendar::from_1900;
  const std::int64_t epoch = calendar == Calendar::from_1904     ? -24'107
                             : has_leap_day && length < 60 * day ? -25'568
                                                                 : -25'569;
  const Micros moment = (epoch * day) + length;
  if ((length < 0 && calendar != Calendar::from_1900_without_leap_day) || moment < earliest_moment ||
      moment > latest_moment || (has_leap_day && (length / day == 0 || length / day == 60)))
    return no_day();
  const std::string text = timestamp_text(moment);
  return {.text = moment % day == 0 && !format.time ? text.substr(0, 10) : text};
}

}  // namespace

NumberFormat NumberFormat::of_code(std::string_view code) {
  const std::vector<Section> sections = sections_of(code);
  const std::string& signs = sections[0].signs;
  NumberFormat format;
  if (signs.contains("general")) return format;
  bool is_below = false;
  for (const std::string& bracket : sections[0].brackets) {
    format.elapsed = format.elapsed || RE2::FullMatch(bracket, "h+|m+|s+");
    std::string equals;
    if (sections.size() > 1 && RE2::FullMatch(bracket, R"(<(=?)(\d+))", &equals, &format.small_max))
      is_below = equals.empty();
  }
  // Only the places after the seconds are digits in a time.
  const bool has_digits = RE2::PartialMatch(signs, R"(^[^s]*[0#?])") && !format.elapsed;
  format.time = format.elapsed || (!has_digits && signs.find_first_of("hs") != std::string::npos);
  format.date = !has_digits && signs.find_first_of(format.time ? "yd" : "ydm") != std::string::npos;
  if (format.date || format.time) return format;
  format.padded_digits = sections[format.small_max >= 0 ? 1 : 0].padded_digits();
  format.small_padded_digits = sections[0].padded_digits();
  format.small_max -= is_below ? 1 : 0;
  return format;
}

NumberFormat NumberFormat::built_in(int id) {
  const auto within = [id](int first, int last) { return id >= first && id <= last; };
  const bool is_a_clock =
      within(18, 21) || within(32, 33) || within(45, 47) || within(75, 76) || within(78, 80);
  return {.date = !is_a_clock && (within(14, 22) || within(27, 36) || within(50, 58) || within(71, 81)),
          .time = is_a_clock || id == 22 || id == 77,
          .elapsed = id == 46 || id == 79};
}

ShownValue shown_number(const std::string& stored, const NumberFormat& format, Calendar calendar,
                        bool computed) {
  double number = 0;
  const std::string_view text = trim(stored);
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end() || !std::isfinite(number))
    return {.text = stored};
  if (format.date || format.time) return shown_moment(number, format, calendar);
  // Workbooks write 17 digits. A spreadsheet keeps 15 of a formula's result, and the rest is noise.
  std::string digits = std::ranges::all_of(text, is_digit) && !text.starts_with('0') ? std::string(text)
                       : computed ? fmt::format("{:.15g}", number)
                                  : fmt::to_string(number);
  const std::size_t padded = number <= format.small_max ? format.small_padded_digits : format.padded_digits;
  if (digits.size() < padded && std::ranges::all_of(digits, is_digit))
    return {.text = fmt::format("{:0>{}}", digits, padded)};
  return {CellForm::number, std::move(digits)};
}

}  // namespace elek
