#include "feeds/files/folders/name_date.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace elek {
namespace {

constexpr std::string_view date_regex = R"(\d{4}-\d\d-\d\dT\d\d|\d{4}-\d\d-\d\d|\d{8}|\d{4}-\d\d)";

}  // namespace

std::optional<FileDate> parse_file_date(std::string_view text) {
  static const RE2 shape(date_regex);
  if (!RE2::FullMatch(text, shape)) return std::nullopt;
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), is_digit);
  const auto part = [&](std::size_t at, std::size_t size, int number) {
    if (at < digits.size()) std::from_chars(digits.data() + at, digits.data() + at + size, number);
    return number;
  };
  const auto days = days_from_civil(part(0, 4, 0), part(4, 2, 1), part(6, 2, 1));
  if (!days || part(8, 2, 0) > 23) return std::nullopt;
  const Micros start = (*days * day) + (part(8, 2, 0) * hour);
  const Period period = digits.size() == 6 ? Period::month : digits.size() == 8 ? Period::day : Period::hour;
  return FileDate{start, period_end(start, period)};
}

std::expected<NameDate, std::string> NameDate::of_format(std::string_view format) {
  static const RE2 allowed("(yyyy|M{1,4}|dd?|HH|[-_. ])+");
  const auto pattern = DatePattern::compile(format);
  if (!pattern || !RE2::FullMatch(format, allowed) || !format.contains('M') ||
      (format.contains('H') && !format.contains('d')))
    return std::unexpected(
        "a date's format has yyyy, MM or MMM, perhaps dd and HH, and - _ . or spaces, as in "
        "{date:dd.MM.yyyy}");
  NameDate date;
  date.format_ = *pattern;
  return date;
}

std::string NameDate::regex() const {
  if (!format_) return std::string(date_regex);
  std::string regex = replace_all(format_->spelling(), ".", "[.]");
  for (const auto& [letters, stand_for] : {std::pair("yyyy", "[0-9]{4}"),
                                           {"MMMM", "MMM"},
                                           {"MMM", "[A-Za-z]{3,9}"},
                                           {"MM", "[0-9]{2}"},
                                           {"dd", "[0-9]{2}"},
                                           {"HH", "[0-9]{2}"},
                                           {"M", "[0-9]{1,2}"},
                                           {"d", "[0-9]{1,2}"}})
    regex = replace_all(std::move(regex), letters, stand_for);
  return regex;
}

std::optional<FileDate> NameDate::parse(std::string_view text) const {
  if (!format_) return parse_file_date(text);
  const auto written = format_->match(text);
  const auto days = written ? days_from_civil(written->year, written->month, written->day) : std::nullopt;
  if (!days || written->hour > 23) return std::nullopt;
  const Micros start = (*days * day) + (written->hour * hour);
  const Period period = format_->has_time()                 ? Period::hour
                        : format_->spelling().contains('d') ? Period::day
                                                            : Period::month;
  return FileDate{start, period_end(start, period)};
}

}  // namespace elek
