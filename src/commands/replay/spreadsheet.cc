#include "commands/replay/spreadsheet.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include "base/text.h"
#include "types/spelling/moment.h"

namespace elek {

namespace {

std::optional<double> number_in(std::string_view text) {
  const std::string plain = replace_all(std::string(text.substr(text.starts_with('+') ? 1 : 0)), ",", ".");
  double number = 0;
  const auto [end, fault] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  return fault == std::errc{} && end == plain.data() + plain.size() && std::isfinite(number)
             ? std::optional(number)
             : std::nullopt;
}

bool is_same_number(std::string_view original, std::string_view saved) {
  const auto before = number_in(original);
  const auto after = number_in(saved);
  if (!before || !after) return false;
  const std::string_view shown = saved.substr(0, saved.find_first_of("eE"));
  const auto digits = shown.size() != saved.size() ? std::ranges::count_if(shown, is_digit) : 15;
  // Past 15 digits a spreadsheet may cut off instead of rounding.
  const double unit =
      *before == 0
          ? 0
          : std::pow(10, std::floor(std::log10(std::abs(*before))) + 1 - static_cast<double>(digits));
  return std::abs(*before - *after) <= unit * (digits < 15 ? 0.5 : 0.99);
}

bool is_same_moment(std::string_view original, std::string_view saved) {
  const std::string whole =
      original.size() == 7 && original[4] == '-' ? std::string(original) + "-01" : std::string(original);
  for (const Kind kind : {Kind::timestamp, Kind::time}) {
    const Parsed before = parse_moment(whole, kind, {});
    for (const DateOrder order : {DateOrder::day_first, DateOrder::month_first}) {
      const Parsed after = parse_moment(saved, kind, {.order = order});
      if (!before || !after) continue;
      for (const Micros unit : {Micros{1}, second, minute})
        if (floor_div(before->value.integer(), unit) * unit == after->value.integer()) return true;
    }
  }
  return false;
}
}  // namespace

bool is_reformatted(std::string_view original, std::string_view saved) {
  original = trim(original);
  if (equal_ignoring_case(original, saved))
    return original == saved || saved == "TRUE" || saved == "FALSE" || number_in(saved);
  return is_same_number(original, saved) || is_same_moment(original, saved);
}

}  // namespace elek
