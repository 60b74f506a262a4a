// The commonest spelling of each type, read without a detour. Each returns false for anything else,
// which then goes to the general parser. Tests hold the two to the same answers.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/time/calendar.h"
#include "types/type.h"

namespace elek::quick {

constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;

// One to eight characters as the last bytes of a word, each less '0'. The loads overlap, so that no
// branch depends on the exact length.
[[gnu::always_inline]] inline std::uint64_t word_of(std::string_view text) {
  const auto part = [&]<typename T>(std::size_t at, T zeros) {
    return (std::uint64_t{load<T>(text.begin() + at)} ^ zeros) << (8 * (8 - text.size() + at));
  };
  constexpr std::uint8_t zero = '0';
  return text.size() >= 4 ? part(0, 0x3030'3030U) | part(text.size() - 4, 0x3030'3030U)
                          : part(0, zero) | part(text.size() / 2, zero) | part(text.size() - 1, zero);
}

// Eight digits in three multiplications.
[[gnu::always_inline]] inline bool read_word(std::uint64_t digits, std::uint64_t& number) {
  number = ((digits * 10) + (digits >> 8U)) & 0x00ff'00ff'00ff'00ff;
  number = ((number * 100) + (number >> 16U)) & 0x0000'ffff'0000'ffff;
  number = ((number * 10'000) + (number >> 32U)) & 0xffff'ffff;
  return ((digits | (digits + (6 * each_byte))) & (0xf0 * each_byte)) == 0;
}

// Up to 18 digits, so that nothing overflows.
[[gnu::always_inline]] inline bool read_digits(std::string_view text, std::int64_t& number) {
  if (text.empty() || text.size() > 18) return false;
  const std::size_t head = ((text.size() - 1) % 8) + 1;
  std::uint64_t sum = 0;
  bool fits = read_word(word_of({text.begin(), head}), sum);
  for (std::size_t at = head; at < text.size(); at += 8) {
    std::uint64_t more = 0;
    fits &= read_word(word_of({text.begin() + at, 8}), more);
    sum = (sum * 100'000'000) + more;
  }
  number = static_cast<std::int64_t>(sum);
  return fits;
}

[[gnu::always_inline]] inline bool read_integer(std::string_view text, std::int64_t& number) {
  const bool negative = text.starts_with('-');
  if (!read_digits(text.substr(negative ? 1 : 0), number)) return false;
  if (negative) number = -number;
  return true;
}

// digits × 10^-decimals
struct Fixed {
  std::int64_t digits;
  int decimals;
};

// [-]digits[.digits], at most 15 of them.
[[gnu::always_inline]] inline bool read_fixed(std::string_view text, Fixed& fixed) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 15) return false;
  if (text.size() <= 8) {
    std::uint64_t word = word_of(text);
    const std::uint64_t others = word ^ (('.' ^ '0') * each_byte);
    const std::uint64_t points = (others - each_byte) & ~others & (0x80 * each_byte);
    fixed.decimals = 0;
    if (points != 0) {
      // The digits before the first point move up into its place.
      const auto before = static_cast<unsigned>(std::countr_zero(points)) - 7;
      fixed.decimals = 7 - static_cast<int>(before / 8);
      if (fixed.decimals == 0 || text[0] == '.') return false;
      word = (word & (~0xffULL << before)) | ((word & ~(~0ULL << before)) << 8U);
    }
    if (!read_word(word, word)) return false;
    fixed.digits = static_cast<std::int64_t>(word);
  } else {
    const std::size_t point = std::min(text.find('.'), text.size());
    std::int64_t fraction = 0;
    if (!read_digits(text.substr(0, point), fixed.digits) ||
        (point < text.size() && !read_digits(text.substr(point + 1), fraction)))
      return false;
    fixed.decimals = static_cast<int>(text.size() - std::min(point + 1, text.size()));
    fixed.digits = (fixed.digits * static_cast<std::int64_t>(power_of_ten(fixed.decimals))) + fraction;
  }
  if (negative) fixed.digits = -fixed.digits;
  return true;
}

// Checks eight characters against a shape such as "00:00:00" at once, and leaves in each byte the
// number formed by its digit and the next.
inline bool read_pairs(const char* text, const char* shape, std::uint64_t separators, std::uint64_t& pairs) {
  const std::uint64_t digits = load<std::uint64_t>(text) ^ load<std::uint64_t>(shape);
  pairs = (digits * 10) + (digits >> 8U);
  return (((digits | (digits + (6 * each_byte))) & (0xf0 * each_byte)) | (digits & separators)) == 0;
}

constexpr int byte_at(std::uint64_t word, unsigned index) {
  return static_cast<int>((word >> (8 * index)) & 0xffU);
}

// YYYY-MM-DD. Neighbouring rows mostly share their month, so the last one is remembered.
class DateReader {
 public:
  bool read(const char* text, std::int64_t& days) {
    if (load<std::uint64_t>(text) != month_text_ && !enter_month(text)) return false;
    const int units = text[9] - '0';
    const int day_of_month = ((text[8] - '0') * 10) + units;
    if (units < 0 || units > 9 || day_of_month < 1 || day_of_month > month_length_) return false;
    days = month_start_ + day_of_month - 1;
    return true;
  }

 private:
  [[gnu::noinline]] bool enter_month(const char* text) {
    std::uint64_t pairs = 0;
    if (!read_pairs(text, "0000-00-", 0xff00'00ff'0000'0000, pairs)) return false;
    const int year = (byte_at(pairs, 0) * 100) + byte_at(pairs, 2);
    const int month = byte_at(pairs, 5);
    const auto start = days_from_civil(year, month, 1);
    if (!start) return false;
    constexpr std::array<int, 13> lengths{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    month_text_ = load<std::uint64_t>(text);
    month_start_ = *start;
    month_length_ =
        month == 2 && days_from_civil(year, 2, 29) ? 29 : lengths[static_cast<std::size_t>(month)];
    return true;
  }

  std::uint64_t month_text_ = 0;
  std::int64_t month_start_ = 0;
  int month_length_ = 0;
};

// YYYY-MM-DD[ T]HH:MM:SS[.f to .ffffff][Z]
[[gnu::always_inline]] inline bool read_timestamp(std::string_view text, DateReader& dates, Micros& moment,
                                                  bool& in_utc) {
  std::int64_t days = 0;
  std::uint64_t pairs = 0;
  if (text.size() < 19 || (text[10] != ' ' && text[10] != 'T') || !dates.read(text.begin(), days) ||
      !read_pairs(text.begin() + 11, "00:00:00", 0x0000'ff00'00ff'0000, pairs) || byte_at(pairs, 0) > 23 ||
      byte_at(pairs, 3) > 59 || byte_at(pairs, 6) > 59)
    return false;
  moment =
      (days * day) + (byte_at(pairs, 0) * hour) + (byte_at(pairs, 3) * minute) + (byte_at(pairs, 6) * second);
  in_utc = text.back() == 'Z';
  const std::string_view fraction = text.substr(19, text.size() - 19 - (in_utc ? 1 : 0));
  if (fraction.empty()) return true;
  std::int64_t digits = 0;
  if (fraction[0] != '.' || fraction.size() > 7 || !read_digits(fraction.substr(1), digits)) return false;
  moment += digits * static_cast<std::int64_t>(power_of_ten(7 - static_cast<int>(fraction.size())));
  return true;
}

}  // namespace elek::quick
