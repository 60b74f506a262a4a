#include "types/spelling/reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace elek {
namespace {

std::string described(Type type) {
  switch (type.kind) {
    case Kind::boolean: return "true or false";
    case Kind::integer: return "an integer";
    case Kind::real:
    case Kind::decimal: return "a number";
    case Kind::text: return "text";
    case Kind::date: return "a date such as 2026-07-31";
    case Kind::time: return "a time such as 09:30:00";
    case Kind::timestamp: return "a timestamp such as 2026-07-31 09:30:00";
    case Kind::json: return "valid JSON";
  }
  std::unreachable();
}

// Such as NA, k.A. or "not known".
bool may_mean_null(std::string_view text) {
  constexpr std::size_t size_max = 20;
  return !text.empty() && text.size() <= size_max && std::ranges::none_of(text, is_digit);
}

std::string too_many_digits(Type type) {
  if (type.kind == Kind::decimal)
    return fmt::format(
        "has more decimal places than {} holds, and elek never rounds; to keep it, give the physicalType "
        "more places",
        type.name());
  if (type.kind == Kind::real)
    return "has more digits than a floating-point number holds; give the column a physicalType such as "
           "decimal(38,9)";
  return "is finer than a microsecond, and elek never rounds";
}

}  // namespace

std::string explain(Misfit misfit, Type type, std::string_view text) {
  switch (misfit) {
    case Misfit::not_of_type:
      return fmt::format(
          "is not {}{}", described(type),
          may_mean_null(text) ? "; if it means no value, list it under the source's null_values" : "");
    case Misfit::fraction:
      return "has a fraction, but the column is an integer; to keep it, set the logicalType to number";
    case Misfit::too_large: return fmt::format("is out of range for {}", type.name());
    case Misfit::too_many_digits: return too_many_digits(type);
    case Misfit::two_decimal_marks:
      return R"(has two readings, as its mark may start decimals or thousands; set decimal_mark to "." or ",")";
    case Misfit::other_decimal_mark: return "does not fit the source's decimal_mark";
    case Misfit::no_such_date: return type.kind == Kind::time ? "is no real time" : "is no real date or time";
    case Misfit::two_date_orders:
      return "has two readings, day first and month first; set date_order to dmy or mdy";
    case Misfit::other_date_order: return "does not fit the source's date_order or the contract's format";
    case Misfit::month_before_dot:
      return "is no date with its day first; if the month is first, set date_order to mdy";
    case Misfit::shortened:
      return "has lost digits, as a spreadsheet shortens a long number so; have the column saved as text";
    case Misfit::leading_zero:
      return "would lose its leading zero; if it is a code, set the logicalType to string, and else the "
             "source's leading_zeros to drop";
    case Misfit::short_year:
      return "has a two-digit year; give the column a format in the contract, such as dd/MM/yy";
    case Misfit::serial_date:
      return "is a number, such as a spreadsheet's serial date or a Unix time, not " + described(type) +
             "; have it written as a date";
    case Misfit::has_time: return "has a time of day, but the column is a date; declare it a timestamp";
    case Misfit::skipped_hour:
      return "never happened in its timezone, whose clocks skipped it; check the timezone setting";
    case Misfit::repeated_hour:
      return "happened twice in its timezone, whose clocks went back; set repeated_hour to earlier or later, "
             "or send an offset";
    case Misfit::needs_repair: return "needs a repair, and the source is strict";
    case Misfit::not_utf8:
      return "is not UTF-8; if it is text, set the source's encoding, such as windows-1252";
    case Misfit::has_nul: return "holds a NUL character, which databases cannot keep in text";
    case Misfit::not_a_uuid: return "is no UUID, which is all that the table's column holds";
    case Misfit::error_cell:
      return "is a spreadsheet's error; mend it there, or list it under the source's null_values";
    case Misfit::formula_without_result:
      return "is a formula that was never computed; open the workbook in a spreadsheet, and save it";
    case Misfit::currency:
      return "has a currency; if that is the column's own, list it under the source's currency, or "
             "--currency";
    case Misfit::no_value: return "is no value that elek can keep";
    case Misfit::wrong_json_kind:
      return fmt::format("is the wrong kind of value for {}; {}", type.name(), any_json_remedy);
  }
  std::unreachable();
}

}  // namespace elek
