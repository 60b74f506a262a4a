#include "store/sqlite/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/time/calendar.h"
#include "base/unicode.h"

namespace elek::sqlite {
namespace {

bool fits_a_real(Int128 digits) {
  if (digits < 0) digits = -digits;
  while (digits >= power_of_ten(exact_real_digits) && digits % 10 == 0) digits /= 10;
  return digits < power_of_ten(exact_real_digits);
}

}  // namespace

std::string column_type(Type type) {
  if (type.kind == Kind::boolean || type.kind == Kind::integer) return "INTEGER";
  // A declared type would round the long ones, or make text of the short ones.
  if (type.kind == Kind::decimal && type.precision > exact_real_digits) return "";
  return type.is_numeric() ? "REAL" : "TEXT";
}

SqlValue to_sql(Value value, Type type, Spelling& spelling) {
  if (value.is_null()) return {};
  char* const start = spelling.data();
  switch (type.kind) {
    case Kind::boolean:
    case Kind::integer: return value.integer();
    case Kind::real: return value.real();
    case Kind::decimal:
      if (type.scale == 0 && value.exact() == value.integer()) return value.integer();
      if (fits_a_real(value.exact())) return to_double(value, type);
      return std::string_view(start, std::ranges::copy(to_text(value, type), start).out);
    case Kind::text:
    case Kind::json: return value.text();
    case Kind::date: return std::string_view(start, write_date(start, value.integer()));
    case Kind::time: return std::string_view(start, write_time(start, value.integer()));
    case Kind::timestamp: return std::string_view(start, write_timestamp(start, value.integer()));
  }
  std::unreachable();
}

[[gnu::flatten]] void keep_as_sql(Value value, Type type, Arena& texts, SqlValue& cell) {
  if (value.is_null()) return;
  if (type.storage() == Storage::text) {
    cell = texts.keep(value.text());
  } else if (type.kind == Kind::timestamp) {
    char* const start = texts.allocate(moment_text_max);
    cell = std::string_view(start, write_timestamp(start, value.integer()));
  } else if (type.kind == Kind::integer) {
    cell = value.integer();
  } else {
    Spelling spelling;
    cell = to_sql(value, type, spelling);
    if (const auto* text = std::get_if<std::string_view>(&cell.variant())) cell = texts.keep(*text);
  }
}

}  // namespace elek::sqlite
