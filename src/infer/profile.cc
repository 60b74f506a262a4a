#include "infer/profile.h"
#include <map>
#include <ranges>
#include <utility>
#include "base/text.h"
#include "base/unicode.h"

namespace elek {

namespace {

constexpr std::size_t words_max = 10;

// 0042 and +4917... are codes, which a number would spoil.
// So is 1E5, where a program would write 1E+5 or 1.0E5.
bool is_code(std::string_view text) {
  if (const std::size_t mark = text.find('E');
      mark != std::string_view::npos && text.find_first_of(".,+-") == std::string_view::npos)
    return true;
  return text.starts_with('+') || (text.size() > 1 && text[0] == '0' && is_digit(text[1]));
}
}  // namespace

void Profile::add_number(std::string_view text, CellForm form) {
  constexpr Type widest{Kind::decimal, decimal_digits_max, 12};
  for (const DecimalMark declared : {DecimalMark::undeclared, DecimalMark::point, DecimalMark::comma}) {
    Numbers& numbers = numbers_[std::to_underlying(declared)];
    const DecimalMark mark = form == CellForm::number ? DecimalMark::point : declared;
    // A JSON string is text by its sender's choice.
    numbers.fit = numbers.fit && !is_code(text) && form != CellForm::string;
    if (!numbers.fit) continue;
    const Parsed exact = parse_number(text, widest, mark, numbers.marks);
    if (!exact || text.find_first_of("eE") != std::string_view::npos) {
      numbers.integers = numbers.decimals = false;
      numbers.fit = parse_number(text, {Kind::real}, mark, numbers.marks).has_value();
      continue;
    }
    const std::string digits = to_text(exact->value, widest);
    const std::size_t point = digits.find('.');
    numbers.digits = std::max(numbers.digits, static_cast<int>(point) - (digits[0] == '-' ? 1 : 0));
    numbers.scale = std::max(numbers.scale, static_cast<int>(digits.find_last_not_of('0') - point));
    const std::size_t last_mark = text.find_last_of(".,");
    numbers.integers = numbers.integers && numbers.scale == 0 &&
                       (last_mark == std::string_view::npos || text.size() - last_mark != 3);
  }
}

void Profile::add_moment(std::string_view text) {
  const bool plain_number = std::ranges::all_of(text, is_digit);
  for (const DateOrder order : {DateOrder::undeclared, DateOrder::day_first, DateOrder::month_first}) {
    Moments& moments = moments_[std::to_underlying(order)];
    const MomentStyle style{
        .order = order, .zone = given_->zone.value_or(Zone{}), .repeated_hour = RepeatedHour::earlier};
    moments.dates =
        moments.dates && !plain_number && !text.contains(':') && parse_moment(text, Kind::date, style);
    moments.timestamps = moments.timestamps && !plain_number && parse_moment(text, Kind::timestamp, style);
  }
  times_ = times_ && text.contains(':') && parse_moment(text, Kind::time, {});
}

void Profile::add(const Cells& cells, std::size_t row) {
  const Value value = cells.values[row];
  if (cells.typed) typed_ = cells.typed->type;
  const std::string_view text = value.is_null() || cells.typed ? "" : trim(value.text());
  if (cells.typed ? value.is_null() : text.empty() || std::ranges::contains(given_->null_values, text))
    nulls_ = true;
  if (text.empty() || std::ranges::contains(given_->null_values, text)) return;
  if (std::ranges::contains(null_markers, text)) return void(markers_.emplace(text));

  ++values_;
  garbled_ = garbled_ || !is_utf8(text);
  const CellForm form = cells.forms.empty() ? CellForm::plain : cells.forms[row];
  nested_ = nested_ && form == CellForm::nested;
  booleans_ = booleans_ && (equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false"));
  add_number(text, form);
  add_moment(text);
  if (words_.size() <= words_max) words_.emplace(text.substr(0, 100));
}

std::optional<Type> Profile::number_type(DecimalMark mark) const {
  const Numbers& numbers = numbers_[std::to_underlying(mark)];
  if (!numbers.fit || (mark == DecimalMark::undeclared && numbers.marks.unsure_point && numbers.marks.comma))
    return std::nullopt;
  if (numbers.integers) return numbers.digits <= 18 ? std::optional(Type{Kind::integer}) : std::nullopt;
  if (!numbers.decimals) return Type{Kind::real};
  // With room for larger values than the samples have.
  const int scale = std::max(numbers.scale, 2);
  if (scale > 6 && numbers.digits + scale <= 15) return Type{Kind::real};
  return Type{Kind::decimal, numbers.digits + scale + 2 <= 15 ? 15 : decimal_digits_max, scale};
}

Type Profile::type(const SieveOptions& options) const {
  if (typed_) return *typed_;
  const auto is_null = [&](const std::string& marker) {
    return std::ranges::contains(options.null_values, marker);
  };
  if (values_ == 0 || !std::ranges::all_of(markers_, is_null)) return {Kind::text};
  if (nested_) return {Kind::json};
  if (booleans_) return {Kind::boolean};
  if (const auto number = number_type(options.decimal_mark)) return *number;
  const Moments& moments = moments_[std::to_underlying(options.date_order)];
  return {moments.dates        ? Kind::date
          : moments.timestamps ? Kind::timestamp
          : times_             ? Kind::time
                               : Kind::text};
}

bool Profile::has_nulls(const SieveOptions& options) const {
  return nulls_ || std::ranges::any_of(markers_, [&](const std::string& marker) {
           return std::ranges::contains(options.null_values, marker);
         });
}

std::vector<std::string> Profile::words() const {
  std::map<std::string, std::string> spellings;  // one for each word, in lower case if there is one
  for (const std::string& word : words_) spellings[fold(word)] = word;
  const bool few =
      spellings.size() > 1 && words_.size() <= words_max && values_ >= 10 * std::ssize(spellings);
  if (!few || !markers_.empty() ||
      std::ranges::any_of(words_, [](const std::string& word) { return word.size() > 40; }))
    return {};
  return {std::views::values(spellings).begin(), std::views::values(spellings).end()};
}

}  // namespace elek
