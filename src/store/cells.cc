#include "store/cells.h"

#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include "base/error.h"
#include "store/store.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"
#include "types/spelling/quick.h"

namespace elek {
namespace {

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
              changed_by_others);
}

SqlValue decimal_cell(std::string_view text) {
  if (text.contains('.')) text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  std::int64_t whole = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), whole);
  return end == text.end() && fault == std::errc() ? SqlValue(whole) : SqlValue(text);
}

}  // namespace elek
