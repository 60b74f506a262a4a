#include "commands/init/profile.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <ranges>
#include <utility>
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/currency.h"

namespace elek {

namespace {

constexpr std::size_t words_max = 10;

// 0042 and +4917... are codes, which a number would spoil. So is 1E5, where a program writes 1E+5 or 1.0E5.
bool is_code(std::string_view text) {
  if (text.find_first_of("eE") != std::string_view::npos &&
      text.find_first_of(".,+-") == std::string_view::npos)
    return true;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return text.starts_with('+') || (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]));
}

std::string significant_digits(std::string_view text) {
  std::string digits;
  std::ranges::copy_if(text.substr(0, text.find_first_of("eE")), std::back_inserter(digits), is_digit);
  digits.erase(0, digits.find_first_not_of('0'));
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

// Whether the text is what a program prints for this double.
bool is_kept_by(double number, std::string_view text) {
  const std::string digits = significant_digits(text);
  return digits.size() <= 15 ||
         (digits.size() <= 19 &&
          digits == significant_digits(fmt::format("{:.{}e}", number, digits.size() - 1))) ||
         digits == significant_digits(fmt::to_string(number));
}

}  // namespace

void ColumnProfile::add_number(std::string_view text, CellForm form) {
  for (const DecimalMark declared : {DecimalMark::undeclared, DecimalMark::point, DecimalMark::comma}) {
    Numbers& numbers = numbers_[std::to_underlying(declared)];
    const DecimalMark mark = form == CellForm::number ? DecimalMark::point : declared;
    // A JSON string is text by its sender's choice.
    numbers.fit = numbers.fit && form != CellForm::string && (form == CellForm::number || !is_code(text));
    if (!numbers.fit) continue;
    const Parsed real = parse_number(text, {Kind::real}, mark, numbers.marks);
    numbers.doubles = numbers.doubles && real && is_kept_by(real->value.real(), text);
    Type wide{Kind::decimal, decimal_digits_max, 12};
    Parsed exact = parse_number(text, wide, mark, numbers.marks);
    if (!exact)
      exact = parse_number(text, wide = {Kind::decimal, decimal_digits_max, 30}, mark, numbers.marks);
    numbers.decimals = numbers.decimals && exact && text.find_first_of("eE") == std::string_view::npos;
    numbers.fit = numbers.decimals || numbers.doubles;
    if (!numbers.decimals) continue;
    const std::string digits = to_text(exact->value, wide);
    const std::size_t point = digits.find('.');
    numbers.digits = std::max(numbers.digits, static_cast<int>(point) - (digits[0] == '-' ? 1 : 0));
    numbers.scale = std::max(numbers.scale, static_cast<int>(digits.find_last_not_of('0') - point));
    // A sender that writes 5.0 will one day write 5.5.
    const std::size_t last_mark = text.find_last_of(".,");
    numbers.integers = numbers.integers && numbers.scale == 0 &&
                       (last_mark == std::string_view::npos || text.size() - last_mark == 4);
  }
}

void ColumnProfile::add_moment(std::string_view text) {
  const bool plain_number = std::ranges::all_of(text, is_digit);
  for (const DateOrder order : {DateOrder::undeclared, DateOrder::day_first, DateOrder::month_first}) {
    Moments& moments = moments_[std::to_underlying(order)];
    const MomentStyle style{
        .order = order, .zone = given_->zone.value_or(Zone{}), .repeated_hour = RepeatedHour::earlier};
    moments.dates =
        moments.dates && !plain_number && !text.contains(':') && parse_moment(text, Kind::date, style);
    moments.timestamps = moments.timestamps && !plain_number && parse_moment(text, Kind::timestamp, style);
  }
  if (const Parsed moment =
          moments_[0].timestamps ? parse_moment(text, Kind::timestamp, {}) : Parsed(std::unexpect))
    note_moment(moment->value.integer());
  times_ = times_ && text.contains(':') && parse_moment(text, Kind::time, {});
}

void ColumnProfile::note_misfits(std::string_view text) {
  const auto note = [&](Misfits& misfits, const auto& fits) {
    if (misfits.are_many || fits()) return;
    if (misfits.count++ == 0) misfits.first = text;
    misfits.are_many = misfits.count > 100 + values_ / 10;
  };
  MarksSeen unused;
  note(not_numbers_, [&] {
    return numbers_[0].fit || parse_number(text, {Kind::real}, DecimalMark::point, unused) ||
           parse_number(text, {Kind::real}, DecimalMark::comma, unused);
  });
  note(not_dates_, [&] {
    return std::ranges::any_of(moments_, &Moments::timestamps) ||
           parse_moment(text, Kind::timestamp, {.order = DateOrder::day_first}) ||
           parse_moment(text, Kind::timestamp, {.order = DateOrder::month_first});
  });
}

std::string ColumnProfile::exceptions() const {
  for (const auto& [misfits, kind] : {std::pair(&not_numbers_, "number"), std::pair(&not_dates_, "date")})
    if (misfits->count != 0 && !misfits->are_many && misfits->count * 10 <= values_)
      return fmt::format("{} of its {} values {} no {}, such as {}", grouped(misfits->count),
                         grouped(values_), misfits->count == 1 ? "is" : "are", kind,
                         in_quotes(misfits->first));
  return {};
}

void ColumnProfile::add(const Cells& cells, std::size_t row) {
  const Value value = cells.values[row];
  if (cells.typed) typed_ = cells.typed->type;
  if (cells.typed && typed_->is_temporal() && !value.is_null()) note_moment(value.integer());
  const std::string_view text = value.is_null() || cells.typed ? "" : trim(value.text());
  if (cells.typed ? value.is_null() : text.empty() || std::ranges::contains(given_->null_values, text))
    nulls_ = true;
  if (text.empty() || std::ranges::contains(given_->null_values, text)) return;
  if (std::ranges::contains(null_markers, text)) return void(markers_.emplace(text));

  const CellForm form = cells.forms.empty() ? CellForm::plain : cells.forms[row];
  if (form == CellForm::unreadable) return void(unreadable_ = text);
  static const RE2 error(R"(#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!))");
  static const RE2 address(R"([^@\s]+@[^@\s]+\.\w+)");
  garbled_ = garbled_ || !is_utf8(text);
  if (text.contains('\0') || (text[0] == '#' && RE2::FullMatch(text, error))) return void(++faulty_);
  ++values_;
  has_addresses_ = has_addresses_ || (text.contains('@') && RE2::FullMatch(text, address));
  nested_ = nested_ && form == CellForm::nested;
  booleans_ = booleans_ && (equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false"));
  const bool may_be_numbers = std::ranges::any_of(numbers_, &Numbers::fit);
  if (const std::string_view sign = may_be_numbers ? currency_beside(text) : ""; !sign.empty())
    currencies_.emplace(sign);
  const std::vector<std::string> signs =
      given_->currency.empty() ? std::vector(currencies_.begin(), currencies_.end()) : given_->currency;
  const auto bare = signs.empty() ? std::nullopt : without_currency(text, signs);
  add_number(bare ? *bare : text, bare ? CellForm::plain : form);
  add_moment(text);
  note_misfits(bare ? *bare : text);
  if (words_.size() <= words_max) words_.emplace(text.substr(0, 100));
}

std::optional<Type> ColumnProfile::number_type(DecimalMark mark) const {
  const Numbers& numbers = numbers_[std::to_underlying(mark)];
  if (currencies_.size() > 1 && given_->currency.empty()) return std::nullopt;
  if (!numbers.fit || (mark == DecimalMark::undeclared && numbers.marks.unsure_point && numbers.marks.comma))
    return std::nullopt;
  if (!numbers.decimals || (numbers.scale > 6 && numbers.doubles)) return Type{Kind::real};
  if (numbers.integers && currencies_.empty())
    return numbers.digits <= 18 ? std::optional(Type{Kind::integer}) : std::nullopt;
  if (numbers.digits + numbers.scale > decimal_digits_max) return std::nullopt;
  // With room for larger and finer values than the samples have.
  const int scale = std::min(std::max(numbers.scale + 2, 4), decimal_digits_max - numbers.digits);
  return Type{Kind::decimal, numbers.digits + scale + 3 <= 15 ? 15 : decimal_digits_max, scale};
}

Type ColumnProfile::type(const SpellingOptions& options) const {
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

bool ColumnProfile::has_nulls(const SpellingOptions& options) const {
  return nulls_ || std::ranges::any_of(markers_, [&](const std::string& marker) {
           return std::ranges::contains(options.null_values, marker);
         });
}

std::vector<std::string> ColumnProfile::words() const {
  // A list of values would change the letter case of those that differ only in it.
  const auto folded = std::views::transform(words_, fold);
  const bool few = words_.size() > 1 && words_.size() <= words_max && values_ >= 10 * std::ssize(words_) &&
                   std::set<std::string>(folded.begin(), folded.end()).size() == words_.size();
  if (!few || !markers_.empty() ||
      std::ranges::any_of(words_, [](const std::string& word) { return word.size() > 40; }))
    return {};
  return {words_.begin(), words_.end()};
}

}  // namespace elek
