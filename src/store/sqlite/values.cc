#include "store/sqlite/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"
#include "spelling/moment.h"
#include "spelling/number.h"
#include "spelling/quick.h"

namespace elek::sqlite {
namespace {

bool fits_a_real(Int128 digits) {
  if (digits < 0) digits = -digits;
  while (digits >= power_of_ten(exact_real_digits) && digits % 10 == 0) digits /= 10;
  return digits < power_of_ten(exact_real_digits);
}

std::optional<Value> decimal_from_sql(const SqlValue& cell, Type type) {
  if (const auto* real = std::get_if<double>(&cell.variant()); real != nullptr && type.scale <= 22) {
    const double digits = *real * static_cast<double>(power_of_ten(type.scale));
    if (std::abs(digits) < 1e15) return Value::exact(std::llround(digits));
  }
  return scale_number(cell.text(), type.scale).transform([](Scaled scaled) {
    return Value::exact(scaled.floor);
  });
}

std::optional<Value> moment_from_sql(std::string_view text, Kind kind) {
  thread_local quick::DateReader dates;
  Micros moment = 0;
  bool in_utc = false;
  if ((kind == Kind::date && text.size() == 10 && dates.read(text.begin(), moment)) ||
      (kind == Kind::timestamp && quick::read_timestamp(text, dates, moment, in_utc)))
    return Value::exact(moment);
  const Parsed parsed = parse_moment(text, kind, {});
  return parsed ? std::optional(parsed->value) : std::nullopt;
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

std::optional<Value> from_sql(const SqlValue& cell, Type type) {
  if (cell.is_null()) return Value{};
  if (type.kind == Kind::decimal) return decimal_from_sql(cell, type);
  if (type.kind == Kind::real) return cell.number().transform([](double real) { return Value::real(real); });
  if (type.is_temporal()) return moment_from_sql(cell.bytes(), type.kind);
  if (type.storage() == Storage::text) return Value::text(cell.bytes().substr(0, cell.bytes().find('\0')));
  const auto* integer = std::get_if<std::int64_t>(&cell.variant());
  return integer != nullptr ? std::optional(Value::exact(*integer)) : std::nullopt;
}

Value stored_value(const SqlValue& cell, Type type) {
  if (const auto value = from_sql(cell, type)) return *value;
  throw Error(ErrorKind::usage,
              fmt::format("a column of type {} in the store holds another kind of value", type.name()), {},
              "was a table changed by something other than elek?");
}

}  // namespace elek::sqlite
