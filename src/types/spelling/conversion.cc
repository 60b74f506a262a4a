#include "types/spelling/conversion.h"

#include <fmt/format.h>

#include <cmath>

namespace elek {
namespace {

Int128 magnitude(Int128 number) { return number < 0 ? -number : number; }

std::optional<Value> convert_number(Value value, Type from, Type to) {
  if (from.kind == Kind::real) {
    if (to.kind == Kind::real)
      return std::isfinite(value.real()) ? std::optional(Value::real(value.real() + 0.0)) : std::nullopt;
    if (to.kind == Kind::integer || to.scale > 22) return std::nullopt;
    // The decimal of up to 15 digits that this double stands for, if there is one.
    const double digits = value.real() * static_cast<double>(power_of_ten(to.scale));
    if (!std::isfinite(digits) || std::abs(digits) >= 1e15) return std::nullopt;
    const Value exact = Value::exact(std::llround(digits));
    return to_double(exact, to) == value.real() && magnitude(exact.exact()) < power_of_ten(to.precision)
               ? std::optional(exact)
               : std::nullopt;
  }
  if (to.kind == Kind::real)
    return magnitude(value.exact()) < power_of_ten(15) ? std::optional(Value::real(to_double(value, from)))
                                                       : std::nullopt;
  if (from.scale > to.scale) return std::nullopt;
  if (to.kind == Kind::integer) return value.exact() == value.integer() ? std::optional(value) : std::nullopt;
  if (magnitude(value.exact()) >= power_of_ten(to.precision - to.scale + from.scale)) return std::nullopt;
  return Value::exact(value.exact() * power_of_ten(to.scale - from.scale));
}

struct Moment {
  Int128 micros;
  std::int64_t nanos;  // beyond them
};

Moment split_moment(Value value, const Typed& from) {
  if (from.type.kind == Kind::date) return {value.exact() * day, 0};
  if (from.fraction_digits <= 6) return {value.exact() * power_of_ten(6 - from.fraction_digits), 0};
  const std::int64_t micros = floor_div(value.integer(), 1000);
  return {micros, ((value.integer() % 1000) + 1000) % 1000};
}

bool in_range(const Moment& moment, Kind kind) {
  return kind == Kind::time ? moment.micros >= 0 && moment.micros < day
                            : moment.micros >= earliest_moment && moment.micros <= latest_moment;
}

}  // namespace

std::pair<Int128, Int128> unchanged_range(const Typed& from, Type to, const MomentStyle& style) {
  if (from.type.kind != to.kind || from.type.scale != to.scale) return {1, 0};
  if (to.kind == Kind::integer || to.kind == Kind::boolean)
    return {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  if (to.kind == Kind::decimal) return {1 - power_of_ten(to.precision), power_of_ten(to.precision) - 1};
  if (to.kind == Kind::date) return {earliest_moment / day, latest_moment / day};
  if (to.kind == Kind::timestamp && from.fraction_digits == 6 &&
      (!from.wall_clock || style.zone.name() == "UTC"))
    return {earliest_moment, latest_moment};
  return {1, 0};
}

std::optional<Value> convert(Value value, const Typed& from, Type to, const MomentStyle& style) {
  if (from.type.is_numeric() && to.is_numeric()) return convert_number(value, from.type, to);
  if (from.type.kind != to.kind) return std::nullopt;
  if (to.kind == Kind::boolean) return value;
  Moment moment = split_moment(value, from);
  if (moment.nanos != 0 || !in_range(moment, to.kind)) return std::nullopt;
  if (to.kind == Kind::date) return value;
  if (from.wall_clock) {
    const auto instant = to_instant(static_cast<Micros>(moment.micros), style);
    if (!instant || !in_range({*instant, 0}, to.kind)) return std::nullopt;
    moment.micros = *instant;
  }
  return Value::exact(moment.micros);
}

bool is_spellable(Value value, const Typed& from) {
  return !from.type.is_temporal() || in_range(split_moment(value, from), from.type.kind);
}

std::string spell(Value value, const Typed& from) {
  if (!from.type.is_temporal()) return to_text(value, from.type);
  const Moment moment = split_moment(value, from);
  if (!in_range(moment, from.type.kind)) return fmt::format("{} (out of range)", value.integer());
  std::string text = to_text(from.type.kind == Kind::date ? value : Value::exact(moment.micros), from.type);
  if (moment.nanos != 0) text += fmt::format("{}{:03}", text.contains('.') ? "" : ".000000", moment.nanos);
  return from.type.kind == Kind::timestamp && !from.wall_clock ? text + 'Z' : text;
}

void spell_cells(Cells& cells, Arena& arena) {
  if (const auto typed = std::exchange(cells.typed, std::nullopt)) {
    cells.forms.assign(cells.values.size(), typed->type.kind == Kind::boolean ? CellForm::boolean
                                            : typed->type.is_numeric()        ? CellForm::number
                                                                              : CellForm::string);
    for (std::size_t row = 0; row < cells.values.size(); ++row) {
      Value& value = cells.values[row];
      if (value.is_null()) continue;
      if (!is_spellable(value, *typed)) cells.forms[row] = CellForm::unreadable;
      value = Value::text(arena.keep(spell(value, *typed)));
    }
  }
  cells.forms.resize(cells.values.size(), CellForm::plain);
}

}  // namespace elek
