#include "types/expr/typing.h"

#include <fmt/format.h>
#include "base/error.h"
#include "base/unicode.h"
#include "types/expr/kernels.h"
#include "types/spelling/moment.h"

namespace elek::typing {

namespace {

constexpr Type boolean{Kind::boolean};

bool is_text_literal(const Expr& value) { return value.op == Op::literal && value.type.kind == Kind::text; }

// An integer literal has only the digits that it shows, which keeps small sums of money small.
int whole_digits(const Expr& value) {
  if (value.type.kind == Kind::decimal) return value.type.precision - value.type.scale;
  return value.op == Op::literal ? static_cast<int>(std::to_string(value.number.integer()).size()) : 19;
}

Type decimal(int whole, int scale) {
  if (scale > decimal_digits_max)
    refuse(fmt::format("this would have more than {} decimal places", decimal_digits_max),
           "round a part of it");
  return {Kind::decimal, std::clamp(whole + scale, 1, decimal_digits_max), scale};
}

Type common_type(std::span<Expr* const> values) {
  std::optional<Type> common;
  int whole = 0;
  int scale = 0;
  const bool has_moment =
      std::ranges::any_of(values, [](const Expr* value) { return value->type.is_temporal(); });
  for (const Expr* value : values) {
    if (value->untyped) continue;
    Type type = value->type;
    if (has_moment && is_text_literal(*value)) {
      if (value->text.size() <= 10 || value->text[4] != '-') continue;
      type = {Kind::timestamp};
    }
    if (type.kind == Kind::integer || type.kind == Kind::decimal)
      whole = std::max(whole, whole_digits(*value));
    scale = std::max(scale, type.scale);
    if (!common || common->kind == type.kind) {
      common = type;
    } else if (common->is_numeric() && type.is_numeric()) {
      common = Type{common->kind == Kind::real || type.kind == Kind::real ? Kind::real : Kind::decimal};
    } else if (std::min(common->kind, type.kind) == Kind::date &&
               std::max(common->kind, type.kind) == Kind::timestamp) {
      common = Type{Kind::timestamp};
    } else {
      refuse(fmt::format("{} and {} do not go together", common->name(), type.name()),
             "convert one with cast(... as ...)");
    }
  }
  return common && common->kind == Kind::decimal ? decimal(whole, scale) : common.value_or(Type{});
}

bool can_cast(Type from, Type to) {
  if (from.kind == Kind::text) return to.kind != Kind::json;
  if (to.kind == Kind::text) return from.kind != Kind::real && from.kind != Kind::json;
  if (to.is_numeric()) return from.is_numeric() || (from.kind == Kind::boolean && to.kind == Kind::integer);
  return (from.kind == Kind::timestamp && to.is_temporal()) ||
         (from.kind == Kind::date && to.kind == Kind::timestamp);
}

Expr moment_arithmetic(Op op, Expr a, Expr b) {
  if (op == Op::add && b.type.kind == Kind::date) std::swap(a, b);
  if (a.type.kind == Kind::date && b.type.kind == Kind::integer && (op == Op::add || op == Op::subtract))
    return shifted(std::move(a), std::move(b), op == Op::add ? day : -day);
  if (op == Op::subtract) unify(std::array{&a, &b});
  if (op != Op::subtract || a.type.kind != Kind::date)
    refuse("this arithmetic has no meaning for dates or times",
           "add an interval such as interval '2 hours', or use date_diff('hour', from, to)");
  return node(Op::elapsed, {Kind::integer}, {std::move(b), std::move(a), Expr::integer(1)});
}

// The event time at which the wall clock first shows a moment.
Expr event_at(const Window& window, Micros wall) {
  if (window.kind == Kind::date) return Expr::literal(Value::exact(floor_div(wall, day)), {Kind::date});
  return Expr::literal(
      Value::exact(std::clamp(window.zone.instants(wall).earlier, earliest_moment, latest_moment)),
      {Kind::timestamp});
}
}  // namespace

void refuse(const std::string& message, std::string hint) {
  throw Error(ErrorKind::usage, message, {}, std::move(hint));
}

Expr node(Op op, Type type, std::vector<Expr> args) {
  constexpr std::size_t parts_max = 20'000;
  constexpr std::size_t depth_max = 200;
  Expr made{op, type, std::move(args)};
  if (made.size() > parts_max || made.depth() > depth_max)
    refuse("this expression is too large", "split it into steps");
  return made;
}

Expr cast(Expr value, Type to) {
  if (value.untyped) return Expr::literal({}, to);
  if (value.type == to) return value;
  if (!can_cast(value.type, to))
    refuse(fmt::format("{} cannot be cast to {}", value.type.name(), to.name()),
           value.type.kind == Kind::real && to.kind == Kind::text
               ? "cast it to a decimal first, to say how many digits"
               : "");
  if (value.op != Op::literal) return node(Op::cast, to, {std::move(value)});
  if (value.number.is_null()) return Expr::literal({}, to);
  if (is_text_literal(value) && to.is_temporal())
    if (const Parsed moment = parse_moment(value.text, to.kind, {})) return Expr::literal(moment->value, to);
  Arena arena;
  const Value converted = compute(node(Op::cast, to, {value}), std::array{value.value()}, arena);
  if (converted.is_null())
    refuse(fmt::format("{} is no {}", in_quotes(to_text(value.value(), value.type)), to.name()));
  return Expr::literal(converted, to);
}

Expr require(Expr value, Kind kind, std::string_view by) {
  if (!value.untyped && value.type.kind != kind)
    refuse(fmt::format("{} needs {}, not {}", by, kind == Kind::boolean ? "a condition" : Type{kind}.name(),
                       value.type.name()));
  return cast(std::move(value), {kind});
}

Expr require_number(Expr value, std::string_view by) {
  if (value.untyped) return cast(std::move(value), {Kind::integer});
  if (!value.type.is_numeric())
    refuse(fmt::format("{} needs a number, not {}", by, value.type.name()),
           by == "+" && value.type.kind == Kind::text ? "|| joins texts" : "");
  return value;
}

Expr require_moment(Expr value, std::string_view by) {
  if (value.untyped || is_text_literal(value)) {
    const Type type{value.text.size() == 10 ? Kind::date : Kind::timestamp};
    return cast(std::move(value), type);
  }
  if (value.type.kind != Kind::date && value.type.kind != Kind::timestamp)
    refuse(fmt::format("{} needs a date or timestamp, not {}", by, value.type.name()));
  return value;
}

void unify(std::span<Expr* const> values) {
  const Type common = common_type(values);
  for (Expr* value : values) *value = cast(std::move(*value), common);
}

Expr logic(Op op, std::vector<Expr> operands) {
  for (Expr& operand : operands)
    operand = require(std::move(operand), Kind::boolean,
                      op == Op::all_of   ? "and"
                      : op == Op::any_of ? "or"
                                         : "not");
  if (op != Op::negation && operands.size() <= 1)
    return operands.empty() ? Expr::truth(op == Op::all_of) : std::move(operands[0]);
  return node(op, boolean, std::move(operands));
}

Expr is_null(Expr value) { return node(Op::is_null, boolean, {std::move(value)}); }

Expr comparison(Op op, std::vector<Expr> operands) {
  std::vector<Expr*> values(operands.size());
  std::ranges::transform(operands, values.begin(), [](Expr& operand) { return &operand; });
  unify(values);
  if (operands[0].type.kind == Kind::json) refuse("nested values cannot be compared");
  return node(op, boolean, std::move(operands));
}

Expr choice(Op op, std::vector<Expr> operands) {
  std::vector<Expr*> values;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (op == Op::choose && index % 2 == 0 && index + 1 < operands.size()) {
      operands[index] = require(std::move(operands[index]), Kind::boolean, "when");
    } else {
      values.push_back(&operands[index]);
    }
  }
  if (std::ranges::all_of(values, &Expr::untyped)) return Expr::null();
  unify(values);
  const Type type = operands.back().type;
  return operands.size() == 1 ? std::move(operands[0]) : node(op, type, std::move(operands));
}

Expr arithmetic(Op op, Expr a, Expr b) {
  if (a.untyped || b.untyped) return Expr::null();
  if (a.type.is_temporal() || b.type.is_temporal()) return moment_arithmetic(op, std::move(a), std::move(b));
  const std::string_view sign =
      std::string_view("+-%*/").substr(std::to_underlying(op) - std::to_underlying(Op::add), 1);
  a = require_number(std::move(a), sign);
  b = require_number(std::move(b), sign);
  Type type = op == Op::divide ? Type{Kind::real} : common_type(std::array{&a, &b});
  if (op == Op::modulo && type.kind == Kind::real) refuse("% needs integers or decimals");
  if (type.kind == Kind::decimal && op == Op::multiply) {
    type = decimal(whole_digits(a) + whole_digits(b), a.type.scale + b.type.scale);
    return node(op, type, {std::move(a), std::move(b)});
  }
  if (type.kind == Kind::decimal && op != Op::modulo)
    type = decimal(type.precision - type.scale + 1, type.scale);
  return node(op, type, {cast(std::move(a), type), cast(std::move(b), type)});
}

Expr shifted(Expr moment, Expr count, Micros unit) {
  moment = require_moment(std::move(moment), "an interval");
  if (unit % day != 0) moment = cast(std::move(moment), {Kind::timestamp});
  const Type type = moment.type;
  return node(Op::shift, type,
              {std::move(moment), require(std::move(count), Kind::integer, "an interval"),
               Expr::integer(type.kind == Kind::date ? unit / day : unit)});
}

Expr sum_of(Expr value, bool wide) {
  value = require_number(std::move(value), "sum");
  const bool stays = value.type.kind == Kind::real || (value.type.kind == Kind::integer && !wide);
  const Type type = stays ? value.type : decimal(decimal_digits_max, value.type.scale);
  return node(Op::sum, type, {std::move(value)});
}

Expr window_start(std::span<const Column> columns, const Window& window) {
  Expr event = Expr::column(columns, window.column);
  if (window.kind == Kind::timestamp && window.zone.name() != "UTC")
    event = node(Op::wall, {Kind::timestamp}, {std::move(event), Expr::string(window.zone.name())});
  if (window.every != Period::hour) event = cast(std::move(event), {Kind::date});
  if (window.every == Period::day) return event;
  const Type type = event.type;
  event = node(Op::truncate, type,
               {Expr::string(period_names[std::to_underlying(window.every)]), std::move(event)});
  return window.phase() == 0 ? event : shifted(event, Expr::integer(-window.phase() / minute), minute);
}

Expr from_window(std::span<const Column> columns, const Window& window, Micros start) {
  return comparison(Op::at_most, {event_at(window, start), Expr::column(columns, window.column)});
}

Expr in_windows(std::span<const Column> columns, const Window& window, const WindowSet& windows) {
  if (windows.all()) return Expr::truth(true);
  const Expr event = Expr::column(columns, window.column);

  std::vector<Expr> ranges;
  for (const auto& [start, end] : windows.ranges(window.every)) {
    std::vector<Expr> bounds{from_window(columns, window, start)};
    if (end <= latest_moment) bounds.push_back(comparison(Op::less, {event, event_at(window, end)}));

    ranges.push_back(logic(Op::all_of, std::move(bounds)));
  }
  if (windows.contains(Window::none)) ranges.push_back(is_null(event));
  return logic(Op::any_of, std::move(ranges));
}

}  // namespace elek::typing
