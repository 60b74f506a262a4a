// The commonest spelling of each type, read without a detour. Each returns false for anything else,
// which then goes to the general parser. Tests hold the two to the same answers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/calendar.h"
#include "schema/type.h"

namespace elek::quick {

// Four to eight digits at once: two loads that overlap, and three multiplications.
inline bool read_word_of_digits(std::string_view text, std::uint64_t& number) {
  constexpr std::uint64_t each = 0x0101'0101'0101'0101;
  const auto gap = static_cast<unsigned>(8 * (8 - text.size()));
  const auto four = [&](std::size_t at) {
    return std::uint64_t{load<std::uint32_t>(text.begin() + at) ^ 0x3030'3030U};
  };
  const std::uint64_t digits = (four(0) << gap) | (four(text.size() - 4) << 32U);
  number = ((digits * 10) + (digits >> 8U)) & 0x00ff'00ff'00ff'00ff;
  number = ((number * 100) + (number >> 16U)) & 0x0000'ffff'0000'ffff;
  number = ((number * 10'000) + (number >> 32U)) & 0xffff'ffff;
  return ((digits | (digits + (6 * each))) & (0xf0 * each)) == 0;
}

// Up to 18 digits, so that nothing overflows.
inline bool read_digits(std::string_view text, std::int64_t& number) {
  if (text.empty() || text.size() > 18) return false;
  const std::size_t head =
      text.size() < 4 ? text.size() : text.size() - std::min<std::size_t>(text.size(), 8);
  std::uint64_t sum = 0;
  bool other = false;
  for (const char c : text.substr(0, head)) {
    const unsigned digit = static_cast<unsigned char>(c) - unsigned{'0'};
    other |= digit > 9;
    sum = (sum * 10) + digit;
  }
  if (std::uint64_t tail = 0; head < text.size()) {
    other |= !read_word_of_digits(text.substr(head), tail);
    sum = (sum * 100'000'000) + tail;
  }
  number = static_cast<std::int64_t>(sum);
  return !other;
}

inline bool read_integer(std::string_view text, std::int64_t& number) {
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
inline bool read_fixed(std::string_view text, Fixed& fixed) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 15) return false;
  fixed = {0, 0};
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (c >= '0' && c <= '9') {
      fixed.digits = (fixed.digits * 10) + (c - '0');
    } else if (c == '.' && fixed.decimals == 0 && index > 0 && index + 1 < text.size()) {
      fixed.decimals = static_cast<int>(text.size() - index - 1);
    } else {
      return false;
    }
  }
  if (negative) fixed.digits = -fixed.digits;
  return true;
}

// Checks eight characters against a shape such as "00:00:00" at once, and leaves in each byte the
// number formed by its digit and the next.
inline bool read_pairs(const char* text, const char* shape, std::uint64_t separators, std::uint64_t& pairs) {
  constexpr std::uint64_t each = 0x0101'0101'0101'0101;
  const std::uint64_t digits = load<std::uint64_t>(text) ^ load<std::uint64_t>(shape);
  pairs = (digits * 10) + (digits >> 8U);
  return (((digits | (digits + (6 * each))) & (0xf0 * each)) | (digits & separators)) == 0;
}

constexpr int byte_at(std::uint64_t word, unsigned index) {
  return static_cast<int>((word >> (8 * index)) & 0xffU);
}

// YYYY-MM-DD. Neighbouring rows mostly share their month, so the last one is remembered.
class DateReader {
 public:
  bool read(const char* text, std::int64_t& days) {
    if (load<std::uint64_t>(text) != month_text_ && !enter_month(text)) return false;
    std::int64_t day_of_month = 0;
    if (!read_digits({text + 8, 2}, day_of_month) || day_of_month < 1 || day_of_month > month_length_)
      return false;
    days = month_start_ + day_of_month - 1;
    return true;
  }

 private:
  bool enter_month(const char* text) {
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
inline bool read_timestamp(std::string_view text, DateReader& dates, Micros& moment, bool& in_utc) {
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
