#include "types/spelling/number.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "base/text.h"

namespace elek {
namespace {

// digits × 10^exponent, with no zero at either end of the digits.
struct Number {
  bool negative = false;
  std::string digits;
  std::int64_t exponent = 0;
  bool whole_spelling = true;  // no point and no exponent
};

std::string_view take_digits(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && is_digit(text[size])) ++size;
  const std::string_view digits = text.substr(0, size);
  text.remove_prefix(size);
  return digits;
}

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// [sign] digits [mark digits] [e [sign] digits]
std::optional<Number> scan_plain(std::string_view text, char mark) {
  Number number;
  number.negative = take_sign(text);
  number.digits = take_digits(text);
  number.whole_spelling = text.empty();
  if (text.starts_with(mark)) {
    text.remove_prefix(1);
    const std::string_view fraction = take_digits(text);
    number.digits += fraction;
    number.exponent = -std::ssize(fraction);
  }
  if (number.digits.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = take_sign(text);
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    int power = std::numeric_limits<int>::max();  // stays so if the digits overflow
    std::from_chars(digits.begin(), digits.end(), power);
    number.exponent += negative ? -power : power;
  }
  if (!text.empty()) return std::nullopt;
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  for (; number.digits.ends_with('0'); ++number.exponent) number.digits.pop_back();
  if (number.digits.empty()) number.exponent = 0;
  return number;
}

Scaled scaled(const Number& number, int scale) {
  const std::int64_t size = std::ssize(number.digits);
  const std::int64_t whole_digits = size + number.exponent + scale;
  Int128 magnitude = 0;
  if (size != 0 && whole_digits > decimal_digits_max) {
    magnitude = power_of_ten(decimal_digits_max);
  } else {
    for (std::int64_t i = 0; i < whole_digits; ++i)
      magnitude = (magnitude * 10) + (i < size ? number.digits[static_cast<std::size_t>(i)] - '0' : 0);
  }
  const bool exact = number.exponent + scale >= 0;
  return {number.negative ? -magnitude - (exact ? 0 : 1) : magnitude, exact};
}

Parsed to_real(const Number& number) {
  if (number.digits.empty()) return Reading{Value::real(0)};
  const std::string text = fmt::format("{}e{}", number.digits, number.exponent);
  double real = 0;
  const auto result = fast_float::from_chars(text.data(), text.data() + text.size(), real);
  if (result.ec != std::errc{} || !std::isfinite(real)) return std::unexpected(Misfit::too_large);
  // A double keeps any 15 digits. More are fine only if they are its own, as a program prints them.
  const auto prints_as_written = [&](const std::string& printed) {
    const auto again = scan_plain(printed, '.');
    return again && again->digits == number.digits;
  };
  const bool may_be_rounded = number.digits.size() > 15 || !std::isnormal(real);
  if (may_be_rounded && !prints_as_written(fmt::to_string(real)) &&
      (number.digits.size() > 800 ||
       !prints_as_written(fmt::format("{:.{}e}", real, number.digits.size() - 1))))
    return std::unexpected(Misfit::too_many_digits);
  return Reading{Value::real(number.negative ? -real : real)};
}

Parsed to_type(const Number& number, Type type) {
  if (type.kind == Kind::real) return to_real(number);
  const bool integer = type.kind == Kind::integer;
  const auto [digits, exact] = scaled(number, type.scale);
  if (!exact) return std::unexpected(integer ? Misfit::fraction : Misfit::too_many_digits);
  const bool fits = integer ? digits == static_cast<std::int64_t>(digits)
                            : (digits < 0 ? -digits : digits) < power_of_ten(type.precision);
  if (!fits) return std::unexpected(Misfit::too_large);
  return Reading{Value::exact(digits), integer && !number.whole_spelling};
}

// Brings typographic and accountants' spellings to ASCII with the sign in front. Every separator of
// thousands that cannot be a decimal mark becomes a space.
std::string to_ascii(std::string_view text) {
  std::string ascii(text);
  for (const std::string_view space : {"\u00a0", "\u202f", "\u2009", "'", "’"})
    ascii = replace_all(std::move(ascii), space, " ");
  ascii = replace_all(std::move(ascii), "−", "-");
  if (ascii.contains('\xef')) {
    for (char c = '+'; c <= '9'; ++c)  // the full-width forms
      ascii = replace_all(std::move(ascii), std::string("\xef\xbc") + static_cast<char>(c + 0x60), {&c, 1});
  }
  if (ascii.size() > 2 && ascii.front() == '(' && ascii.back() == ')')
    return '-' + ascii.substr(1, ascii.size() - 2);
  if (ascii.size() > 1 && ascii.back() == '-') return '-' + ascii.substr(0, ascii.size() - 1);
  return ascii;
}

// 1,234,567 or the Indian 12,34,567.
bool is_grouping(std::string_view whole, char separator) {
  const auto groups = split(whole, separator);
  const std::size_t inner = groups.size() > 2 && groups[1].size() == 2 && separator == ',' ? 2 : 3;
  return !groups[0].empty() && groups[0].size() <= inner && groups[0][0] != '0' &&
         groups.back().size() == 3 &&
         std::all_of(groups.begin() + 1, groups.end() - 1, [&](auto group) { return group.size() == inner; });
}

// The reading of `text` in which `mark` starts the decimals, if it has one.
std::optional<Number> scan_with_mark(std::string_view text, char mark) {
  if (auto plain = scan_plain(text, mark)) return plain;
  const bool negative = take_sign(text);
  const std::string_view whole = text.substr(0, text.find(mark));
  const char separator = whole.contains(' ') ? ' ' : static_cast<char>(',' + '.' - mark);
  if (!whole.contains(separator) || !is_grouping(whole, separator) || !is_digit(whole[0]))
    return std::nullopt;
  std::string plain = negative ? "-" : "";
  std::ranges::remove_copy(whole, std::back_inserter(plain), separator);
  if (plain.find_first_of("eE") != std::string::npos) return std::nullopt;
  return scan_plain(plain.append(text.substr(whole.size())), mark);
}

std::expected<Number, Misfit> scan_undeclared(std::string_view text, Type type, DecimalMark mark,
                                              MarksSeen& seen) {
  auto by_point = scan_with_mark(text, '.');
  auto by_comma = scan_with_mark(text, ',');
  if (by_point && by_comma && text.find_first_of(".,") != std::string_view::npos) {
    // 1.000 in an integer column is as likely a thousand as a one.
    if (text.contains(',') || mark == DecimalMark::in_doubt || type.kind == Kind::integer)
      return std::unexpected(Misfit::two_decimal_marks);
    seen.unsure_point = true;
  } else if (by_point && !by_comma) {
    seen.point = true;
  } else if (by_comma && !by_point) {
    seen.comma = true;
  }
  if (by_point) return std::move(*by_point);
  if (by_comma) return std::move(*by_comma);
  return std::unexpected(Misfit::not_of_type);
}

std::expected<Number, Misfit> scan_declared(std::string_view text, char mark) {
  if (auto number = scan_with_mark(text, mark)) return std::move(*number);
  return std::unexpected(scan_with_mark(text, mark == '.' ? ',' : '.') ? Misfit::other_decimal_mark
                                                                       : Misfit::not_of_type);
}

}  // namespace

Parsed parse_number(std::string_view text, Type type, DecimalMark mark, MarksSeen& seen) {
  const char plain_mark = mark == DecimalMark::comma ? ',' : '.';
  const bool plain = scan_plain(text, plain_mark).has_value();
  const std::string ascii = plain ? std::string(text) : to_ascii(text);
  const auto number = mark == DecimalMark::point || mark == DecimalMark::comma
                          ? scan_declared(ascii, plain_mark)
                          : scan_undeclared(ascii, type, mark, seen);
  if (!number) return std::unexpected(number.error());
  Parsed parsed = to_type(*number, type);
  if (parsed && !plain) parsed->repaired = true;
  return parsed;
}

bool is_shortened(std::string_view text) {
  const std::size_t letter = text.find_first_of("eE");
  if (letter == std::string_view::npos) return false;
  const std::size_t mark = text.find_first_of(".,");
  const auto number = scan_plain(text, mark < letter ? text[mark] : '.');
  if (!number) return false;
  const std::int64_t digits = std::ssize(number->digits) + number->exponent;
  constexpr std::int64_t digits_max = 39;  // more are out of any column's range
  // A spreadsheet does so from twelve digits on, or in a narrow column, and always as 1.23E+08.
  return digits <= digits_max && digits > std::ranges::count_if(text.substr(0, letter), is_digit) &&
         (digits >= 12 || (mark < letter && digits >= 6 && text.substr(letter).starts_with("E+")));
}

std::optional<Scaled> scale_number(std::string_view text, int scale) {
  return scan_plain(text, '.').transform([&](const Number& number) { return scaled(number, scale); });
}

bool is_json_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::string_view whole = take_digits(text);
  if (whole.empty() || (whole.size() > 1 && whole[0] == '0')) return false;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    if (take_digits(text).empty()) return false;
  }
  if (!text.starts_with('e') && !text.starts_with('E')) return text.empty();
  text.remove_prefix(1);
  take_sign(text);
  return !take_digits(text).empty() && text.empty();
}

std::string canonical_number(std::string_view text) {
  const auto number = scan_plain(text, '.');
  // An exponent this large was cut off when it was read.
  if (!number || std::abs(number->exponent) > 1'000'000'000) return std::string(text);
  if (number->digits.empty()) return "0";
  std::string digits = number->digits;
  const std::int64_t whole_digits = std::ssize(digits) + number->exponent;
  if (number->exponent > 21 || whole_digits < -20) {
    digits += fmt::format("e{}", number->exponent);
  } else if (number->exponent >= 0) {
    digits.append(static_cast<std::size_t>(number->exponent), '0');
  } else if (whole_digits > 0) {
    digits.insert(static_cast<std::size_t>(whole_digits), ".");
  } else {
    digits.insert(0, "0." + std::string(static_cast<std::size_t>(-whole_digits), '0'));
  }
  return number->negative ? '-' + digits : digits;
}

Parsed parse_boolean(std::string_view text) {
  constexpr std::array<std::string_view, 12> words{"false", "true", "0", "1", "no",  "yes",
                                                   "f",     "t",    "n", "y", "off", "on"};
  for (std::size_t index = 0; index < words.size(); ++index)
    if (equal_ignoring_case(text, words[index]))
      return Reading{Value::exact(index % 2), text != words[index % 2]};
  return std::unexpected(Misfit::not_of_type);
}

}  // namespace elek
