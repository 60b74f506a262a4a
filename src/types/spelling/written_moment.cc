#include "types/spelling/written_moment.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace elek {

std::size_t MomentScanner::digits_ahead() const {
  return static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_digit) - rest_.begin());
}

bool MomentScanner::take(std::string_view word) {
  if (!equal_ignoring_case(rest_.substr(0, word.size()), word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

bool MomentScanner::take_spaces() {
  const std::size_t size = rest_.size();
  while (take(" ") || take("\u00a0") || take("\u202f")) {
  }
  return rest_.size() != size;
}

char MomentScanner::take_any(std::string_view characters) {
  if (rest_.empty() || !characters.contains(rest_[0])) return 0;
  const char taken = rest_[0];
  rest_.remove_prefix(1);
  return taken;
}

bool MomentScanner::take_number(std::size_t digits_min, std::size_t digits_max, int& number) {
  const std::size_t size = std::min(digits_ahead(), digits_max);
  if (size < digits_min) return false;
  number = 0;
  for (const char digit : rest_.substr(0, size)) number = (number * 10) + (digit - '0');
  rest_.remove_prefix(size);
  return true;
}

bool MomentScanner::take_month_name(int& month) {
  constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
  if (rest_.empty() || !is_letter(rest_[0])) return false;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (take(names[index]) || (index == 8 && take("sept")) || take(names[index].substr(0, 3))) {
      month = static_cast<int>(index) + 1;
      return true;
    }
  }
  return false;
}

bool MomentScanner::take_weekday_name() {
  constexpr std::array<std::string_view, 7> names{"monday", "tuesday",  "wednesday", "thursday",
                                                  "friday", "saturday", "sunday"};
  return !rest_.empty() && is_letter(rest_[0]) && std::ranges::any_of(names, [&](std::string_view name) {
    return take(name) || take(name.substr(0, 3));
  });
}

bool MomentScanner::take_fraction(WrittenMoment& moment) {
  const std::string_view digits = rest_.substr(0, digits_ahead());
  rest_.remove_prefix(digits.size());
  moment.fraction = 0;
  for (std::size_t place = 0; place < 6; ++place)
    moment.fraction = (moment.fraction * 10) + (place < digits.size() ? digits[place] - '0' : 0);
  moment.too_fine = digits.find_first_not_of('0', 6) != std::string_view::npos;
  return !digits.empty();
}

bool MomentScanner::take_half_of_day(WrittenMoment& moment) {
  if (take("am") || take("a.m.")) {
    moment.afternoon = false;
  } else if (take("pm") || take("p.m.")) {
    moment.afternoon = true;
  }
  return moment.afternoon.has_value();
}

bool MomentScanner::take_offset(WrittenMoment& moment) {
  MomentScanner ahead = *this;
  const bool named = ahead.take("utc") || ahead.take("gmt");
  int hours = 0;
  int minutes = 0;
  const char sign = ahead.take_any("+-");
  if (sign == 0) {
    if (!named && !ahead.take("z")) return false;
  } else {
    if (!ahead.take_number(named ? 1 : 2, 2, hours)) return false;
    if ((ahead.take(":") || ahead.digits_ahead() > 0) && !ahead.take_number(2, 2, minutes)) return false;
    if (hours > 18 || minutes > 59) return false;
  }
  moment.offset = (sign == '-' ? -1 : 1) * ((hours * hour) + (minutes * minute));
  *this = ahead;
  return true;
}

}  // namespace elek
