#include "types/spelling/date_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace elek {
namespace {

// One letter for each field, or 0 if elek does not read it.
char field_of(char letter, bool has_month) {
  if (std::string_view("yuY").contains(letter)) return 'y';
  if (std::string_view("XxZzO").contains(letter)) return 'X';
  if (letter == 'L') return 'M';
  if (letter == 'D' && has_month) return 'd';
  return std::string_view("MdDHhmsSaE").contains(letter) ? letter : '\0';
}

bool spells_iso(std::string pattern) {
  pattern = replace_all(replace_all(std::move(pattern), "'", ""), "YYYY-MM-DD", "yyyy-MM-dd");
  std::string_view rest = pattern;
  const auto take = [&](std::string_view part) {
    if (rest.starts_with(part)) rest.remove_prefix(part.size());
  };
  for (const std::string_view part : {"yyyy-MM-dd", "T", " ", "HH:mm:ss", "HH:mm"}) take(part);
  return rest.find_first_not_of(".SXxZ[]") == std::string_view::npos;
}

bool take_day_of_year(MomentScanner& text, std::size_t digits, WrittenMoment& moment) {
  if (!text.take_number(digits, 3, moment.day)) return false;
  for (moment.month = 1; moment.month < 12; ++moment.month) {
    int length = 31;
    while (length > 28 && !days_from_civil(moment.year, moment.month, length)) --length;
    if (moment.day <= length) break;
    moment.day -= length;
  }
  return true;
}

}  // namespace

std::expected<DatePattern, std::string> DatePattern::compile(std::string_view pattern) {
  DatePattern compiled;
  compiled.spelling_ = pattern;
  // A literal Z is how most people write "in UTC".
  const std::string plain = replace_all(std::string(pattern), "'Z'", "X");
  compiled.iso_ = spells_iso(plain);
  for (std::string_view rest = plain; !rest.empty();) {
    const char first = rest[0];
    std::size_t size = 1;
    if (first == '\'') {
      size = rest.find('\'', 1) + 1;
      if (size == 0) return std::unexpected("a quote is not closed");
      compiled.tokens_.push_back({0, 0, size == 2 ? "'" : std::string(rest.substr(1, size - 2))});
    } else if (first == '[' || first == ']') {
      compiled.tokens_.push_back({first, 1, {}});
    } else if (!is_letter(first) || first == 'T') {
      compiled.tokens_.push_back({0, 0, {first}});
    } else {
      size = std::min(rest.find_first_not_of(first), rest.size());
      const char field = field_of(first, plain.contains('M'));
      if (field == 0 || size > 9)
        return std::unexpected(fmt::format("elek does not read \"{}\"", rest.substr(0, size)));
      compiled.tokens_.push_back({field, size, {}});
    }
    rest.remove_prefix(size);
  }
  if (auto fault = compiled.fault()) return std::unexpected(std::move(*fault));
  return compiled;
}

std::optional<std::string> DatePattern::fault() const {
  if (has('m') && !has_time()) return "mm is minutes; the month is MM";
  if ((has('M') || has('d') || has('D')) && !has('y')) return "it has no year (yyyy)";
  if (has('d') && !has('M')) return "it has a day but no month (MM)";
  if (has('D') && position('D') < position('y')) return "the day of the year must follow the year";
  if (!has_date() && !has_time()) return "it has neither a year nor an hour";
  for (const char letter : std::string_view("yMdm"))
    if (std::ranges::count(tokens_, letter, &Token::letter) > 1)
      return fmt::format("it has {} twice (MM is the month, mm minutes)", letter);
  int depth = 0;
  for (const Token& token : tokens_) {
    if (token.letter == '[') ++depth;
    if (token.letter == ']' && --depth < 0) break;
  }
  if (depth != 0) return "its [ and ] do not pair up";
  return std::nullopt;
}

std::size_t DatePattern::position(char letter) const {
  return static_cast<std::size_t>(std::ranges::find(tokens_, letter, &Token::letter) - tokens_.begin());
}

DateOrder DatePattern::order() const {
  if (!has('d') || position('y') < position('d')) return DateOrder::undeclared;
  return position('d') < position('M') ? DateOrder::day_first : DateOrder::month_first;
}

bool DatePattern::match_token(const Token& token, MomentScanner& text, WrittenMoment& moment) {
  const auto number = [&](int& field) {
    return text.take_number(std::min<std::size_t>(token.count, 2), 2, field);
  };
  switch (token.letter) {
    case 'y':
      if (token.count != 2) return text.take_number(4, 4, moment.year);
      return number(moment.year) && (moment.year += 2000) > 0;
    case 'M': return token.count < 3 ? number(moment.month) : text.take_month_name(moment.month);
    case 'd': return number(moment.day);
    case 'D': return take_day_of_year(text, std::min<std::size_t>(token.count, 3), moment);
    case 'H':
    case 'h': moment.has_time = true; return number(moment.hour);
    case 'm': return number(moment.minute);
    case 's': return number(moment.second);
    case 'S': return text.take_fraction(moment);
    case 'a': return text.take_half_of_day(moment);
    case 'E': return text.take_weekday_name();
    case 'X': return text.take_offset(moment);
    default: return text.take(token.literal);
  }
}

std::optional<WrittenMoment> DatePattern::match(std::string_view text) const {
  struct State {
    MomentScanner text;
    WrittenMoment moment;
    bool failed = false;
  };
  State state{MomentScanner(text), {}};
  std::vector<State> before_optional;
  for (const Token& token : tokens_) {
    if (token.letter == '[') {
      before_optional.push_back(state);
    } else if (token.letter == ']') {
      if (state.failed) state = before_optional.back();
      before_optional.pop_back();
    } else if (!state.failed) {
      state.failed = !match_token(token, state.text, state.moment);
    }
  }
  if (state.failed || !state.text.done()) return std::nullopt;
  return state.moment;
}

}  // namespace elek
