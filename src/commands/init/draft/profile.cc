#include "commands/init/draft/profile.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <cmath>
#include <ranges>
#include <utility>
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/conversion.h"
#include "types/spelling/currency.h"
#include "types/spelling/quick.h"

namespace elek {

namespace {

constexpr std::array decimal_marks{DecimalMark::undeclared, DecimalMark::point, DecimalMark::comma};

// 0042, +4917... and 192.168.100.200 are codes, which a number would spoil. So is 1E5, where a program writes
// 1E+5 or 1.0E5.
bool is_code(std::string_view text) {
  if (text.find_first_of("eE") != std::string_view::npos &&
      text.find_first_of(".,+-") == std::string_view::npos)
    return true;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  static const RE2 host(R"((?:(?:1?\d?\d|2[0-4]\d|25[0-5])\.){3}(?:1\d\d|2[0-4]\d|25[0-5]))");
  if (std::ranges::count(text, '.') == 3 && RE2::FullMatch(text, host)) return true;
  return (text.starts_with('+') && text.size() > 6 && text.find_first_of(".,") == std::string_view::npos) ||
         (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]));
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
  for (const DecimalMark declared : decimal_marks) {
    Numbers& numbers = numbers_[std::to_underlying(declared)];
    const DecimalMark mark = form == CellForm::number ? DecimalMark::point : declared;
    numbers.fit = numbers.fit && (form == CellForm::number || !is_code(text));
    if (!numbers.fit) continue;
    const Parsed real = parse_number(text, {Kind::real}, mark, numbers.marks);
    numbers.doubles = numbers.doubles && real && is_kept_by(real->value.real(), text);
    Type wide{Kind::decimal, decimal_digits_max, 12};
    Parsed exact = parse_number(text, wide, mark, numbers.marks);
    if (!exact)
      exact = parse_number(text, wide = {Kind::decimal, decimal_digits_max, 30}, mark, numbers.marks);
    numbers.decimals = numbers.decimals && exact && !is_shortened(text);
    numbers.have_exponents = numbers.have_exponents || text.find_first_of("eE") != std::string_view::npos;
    numbers.fit = numbers.decimals || numbers.doubles;
    numbers.zeros = numbers.zeros && real && real->value.real() == 0;
    numbers.flags = numbers.flags && real && (real->value.real() == 0 || real->value.real() == 1);
    numbers.integers = numbers.integers && numbers.decimals && !numbers.have_exponents;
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

bool ColumnProfile::is_of_a_new_shape(std::string_view text, CellForm form) {
  if (quick::Fixed unused{}; !quick::read_fixed(text, unused)) return true;
  // Zeros matter only at its two ends, and other digits only in a flag.
  std::string shape(text);
  const std::size_t last = shape.find_last_not_of("0.-");
  for (std::size_t at = shape.find_first_not_of("0.-"); last != std::string::npos && at <= last; ++at)
    if (shape[at] != '.' && text != "1") shape[at] = '2';
  shape += static_cast<char>(form);
  return shapes_.insert(std::move(shape)).second;
}

void ColumnProfile::add_moment(std::string_view text) {
  if (!times_ && std::ranges::none_of(moments_, &Moments::timestamps)) return;
  quick::DateReader dates;
  Micros moment = 0;
  bool in_utc = false;
  const bool is_iso = text.size() == 10 ? dates.read(text.begin(), moment)
                                        : quick::read_timestamp(text, dates, moment, in_utc);
  if (is_iso && !given_->zone) {
    for (Moments& moments : moments_) moments.dates = moments.dates && text.size() == 10;
    times_ = false;
    return;
  }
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

std::string ColumnProfile::exceptions(const Column& column) const {
  for (const auto& [misfits, kind] : {std::pair(&not_numbers_, "number"), std::pair(&not_dates_, "date")})
    if (misfits->count != 0 && !misfits->are_many && misfits->count * 10 <= values_)
      return fmt::format("{} of its {} values {} no {}, such as {}", grouped(misfits->count),
                         grouped(values_), misfits->count == 1 ? "is" : "are", kind,
                         shown(misfits->first, column.secrecy));
  return {};
}

void ColumnProfile::note_looks(std::string_view text) {
  static const RE2 full_name(R"(\p{Lu}[\pL'.-]*(,?[ _]\pL[\pL'.-]*){1,3})");
  static const RE2 phone_number(R"(\+\d[\d ()/-]{7,}\d)");
  compact_dates_ = compact_dates_ && text.size() == 8 && std::ranges::all_of(text, is_digit) &&
                   parse_moment(text, Kind::date, {});
  if (looks_.values == 100) return;
  ++looks_.values;
  looks_.full_names += RE2::FullMatch(text, full_name) ? 1 : 0;
  looks_.phone_numbers += RE2::FullMatch(text, phone_number) ? 1 : 0;
}

void ColumnProfile::note_dots(std::string_view text) {
  constexpr std::size_t dotted_max = 2000;
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t mark = text.find_last_of(".,");
  if (mark != std::string_view::npos && std::ranges::count_if(text.substr(mark), is_digit) != 2)
    dots_.have_two_places = false;
  dots_.has_commas = dots_.has_commas || text.contains(',');
  if (text.contains('.')) {
    ++dots_.count;
    dots_.end_in_zero = dots_.end_in_zero || text.ends_with('0');
    if (dotted_.size() < dotted_max) dotted_.emplace(text);
  } else if (text != "0" && std::ranges::all_of(text, is_digit)) {
    (text.size() > 3 ? dots_.has_large_wholes : dots_.has_small_wholes) = true;
  }
}

void ColumnProfile::add(const Cells& cells, std::size_t row) {
  if (cells.typed) {
    typed_ = cells.typed->type;
    if (const Value value = cells.values[row];
        typed_->kind == Kind::real && !value.is_null() && std::isnan(value.real()))
      markers_.emplace(spell(value, *cells.typed));
    return;
  }
  const std::string_view text = cells.values[row].is_null() ? "" : trim(cells.values[row].text());
  if (text.empty() || std::ranges::contains(nulls_, text)) return;
  if (std::ranges::contains(null_markers, text)) return void(markers_.emplace(text));

  const CellForm form = cells.forms.empty() ? CellForm::plain : cells.forms[row];
  static const RE2 error(R"(#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!))");
  static const RE2 address(R"([^@\s/]@\pL[^@\s/]*\.\pL{2})");
  if (form == CellForm::unreadable) unreadable_ = text;
  garbled_ = garbled_ || !is_utf8(text);
  if (form == CellForm::unreadable || text.contains('\0') || (text[0] == '#' && RE2::FullMatch(text, error)))
    return void(++faulty_);
  ++values_;
  has_addresses_ = has_addresses_ || (text.contains('@') && RE2::PartialMatch(text, address));
  has_strings_ = has_strings_ || form == CellForm::string;
  note_looks(text);
  if (form == CellForm::nested) ++(text[0] == '[' ? arrays_ : objects_);
  booleans_ = booleans_ && (equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false"));
  const bool may_be_numbers =
      std::ranges::any_of(decimal_marks, [&](DecimalMark mark) { return numbers(mark).fit; });
  if (may_be_numbers && !is_of_a_new_shape(text, form)) return note_dots(text);
  if (const std::string_view sign = may_be_numbers ? currency_beside(text) : ""; !sign.empty())
    currencies_.emplace(sign);
  const std::vector<std::string> signs =
      given_->currency.empty() ? std::vector(currencies_.begin(), currencies_.end()) : given_->currency;
  const auto bare = signs.empty() ? std::nullopt : without_currency(text, signs);
  add_number(bare ? *bare : text, bare ? CellForm::plain : form);
  if (may_be_numbers) note_dots(bare ? *bare : text);
  add_moment(text);
  note_misfits(bare ? *bare : text);
}

bool ColumnProfile::has_numbers(DecimalMark mark) const {
  // A JSON string is text by its sender's choice.
  return values_ != 0 && !has_strings_ && numbers(mark).fit &&
         (currencies_.size() < 2 || !given_->currency.empty());
}

bool ColumnProfile::has_moments(DateOrder order) const {
  return values_ != 0 && moments_[std::to_underlying(order)].timestamps;
}

Kind ColumnProfile::kind(DecimalMark mark, DateOrder order) const {
  if (typed_) return typed_->kind;
  if (values_ == 0) return Kind::text;
  if (arrays_ + objects_ != 0) return Kind::json;
  if (booleans_) return Kind::boolean;
  if (has_numbers(mark)) return Kind::real;
  return moments_[std::to_underlying(order)].dates ? Kind::date
         : has_moments(order)                      ? Kind::timestamp
         : times_                                  ? Kind::time
                                                   : Kind::text;
}

Nesting ColumnProfile::nesting() const {
  if (!markers_.empty() || values_ == 0) return Nesting::none;
  return arrays_ == values_ ? Nesting::array : objects_ == values_ ? Nesting::object : Nesting::none;
}

bool ColumnProfile::counts_sections() const {
  const bool are_distinct = std::ranges::adjacent_find(dotted_) == dotted_.end();
  return std::ranges::any_of(dotted_, [&](const std::string& first) {
    if (first.ends_with(".9") && dotted_.contains(first.substr(0, first.size() - 1) + "10")) return true;
    return are_distinct && dotted_.contains(first + '0');
  });
}

}  // namespace elek
