#include "store/typed_dialect.h"

#include <fmt/format.h>
#include <chrono>
#include "base/time/calendar.h"
#include "base/time/zone.h"
#include "store/sql.h"

namespace elek {
namespace {

// The spellings that a cast takes. The stores' own casts take more, and round.
std::string pattern_for(Type type) {
  std::string date = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
  std::string time = "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6}0*)?)?";
  switch (type.kind) {
    case Kind::boolean: return "true|false";
    case Kind::integer: return "[+-]?[0-9]+";
    case Kind::real: return "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?";
    case Kind::decimal: return fmt::format("[+-]?[0-9]*([.][0-9]{{0,{}}}0*)?", type.scale);
    case Kind::date: return date;
    case Kind::time: return time;
    default: return date + "[ T]" + time + "(Z|[+-][0-9]{2}(:?[0-9]{2})?)?";
  }
}

// A place or length in a text, as the 32 bits that `substr` takes.
std::string clamped(const Expr& value, const std::string& sql, std::int64_t least) {
  constexpr std::int64_t most = 1'000'000'000;
  if (value.op == Op::literal && !value.number.is_null())
    return std::to_string(std::clamp(value.number.integer(), least, most));
  return fmt::format("CAST(CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END AS INTEGER)",
                     sql, least, most);
}

}  // namespace

std::string TypedDialect::table(std::string_view name) const {
  const std::size_t dot = name.find('.');
  return dot == std::string_view::npos
             ? quote_name(name)
             : quote_name(name.substr(0, dot)) + '.' + quote_name(name.substr(dot + 1));
}

std::string TypedDialect::as(const std::string& sql, Type type) const {
  return fmt::format("CAST({} AS {})", sql, column_type(type));
}

std::string TypedDialect::literal(Value value, Type type) const {
  if (value.is_null()) return as("NULL", type);
  std::string spelt = to_text(value, type);
  if (type.kind == Kind::boolean || (type.kind == Kind::integer && value.integer() >= 0)) return spelt;
  return as(quote_text(spelt), type);
}

std::string TypedDialect::cast(const std::string& sql, Type from, Type to) const {
  if (from == to) return sql;
  if (from.kind == Kind::text) {
    const std::string trimmed = fmt::format("trim({}, ' \t\r\n')", sql);
    const std::string checked = fmt::format("CASE WHEN {0} THEN {1} WHEN {1} IS NOT NULL THEN 'no value' END",
                                            matches(trimmed, pattern_for(to)), trimmed);
    return as(to.kind == Kind::timestamp ? fmt::format("CAST({} AS TIMESTAMPTZ)", checked) : checked, to);
  }
  if (to.kind == Kind::text && (from.kind == Kind::time || from.kind == Kind::timestamp))
    return fmt::format("replace({}, '.000000', '')", moment_text(sql, from.kind));
  if (to.kind == Kind::text && from.kind == Kind::decimal)
    return as(as(sql, {Kind::decimal, decimal_digits_max, from.scale}), to);
  if (from.kind == Kind::real) return as(leading_digits(sql, to.scale), to);
  return as(
      from.kind == Kind::boolean && to.kind == Kind::integer ? fmt::format("CAST({} AS INTEGER)", sql) : sql,
      to);
}

std::string TypedDialect::shift(const Expr& node, std::span<const std::string> args) const {
  const bool is_date = node.type.kind == Kind::date;
  const Micros tick = is_date ? day : 1;
  const std::string count =
      fmt::format("{} * {}", as(args[1], integer), node.args[2].number.integer() / (is_date ? 1 : second));
  const std::string moved =
      fmt::format("({} + {})", args[0], is_date ? fmt::format("CAST({} AS INTEGER)", count) : seconds(count));
  // The cast fails. It reads the value, so that it does not already while the query is planned.
  return fmt::format("CASE WHEN {0} BETWEEN {1} AND {2} THEN {0} ELSE {3} END", moved,
                     literal(Value::exact(earliest_moment / tick), node.type),
                     literal(Value::exact(latest_moment / tick), node.type),
                     as("'no date ' || " + as(moved, text), node.type));
}

std::string TypedDialect::operation(const Expr& node, std::span<const std::string> args) const {
  const Type type = node.type;
  // An operand is made as wide as the result, where the store would otherwise overflow before elek does.
  const auto widened = [&](std::size_t index) {
    return type.kind == Kind::real
               ? args[index]
               : as(args[index], {type.kind, type.precision, node.args[index].type.scale});
  };
  switch (node.op) {
    case Op::less:
    case Op::least:
    case Op::greatest:
    case Op::at_most: return standard(node, std::array{sort_key(args[0], node.args[0].type), args[1]});
    case Op::add:
    case Op::subtract:
    case Op::multiply: {
      const std::string result = standard(node, std::array{widened(0), widened(1)});
      return type.kind == Kind::decimal ? as(result, type) : result;
    }
    // DuckDB's nullif is a macro, which would repeat its argument unseen.
    case Op::divide: return fmt::format("({0} / CASE WHEN {1} <> 0 THEN {1} END)", args[0], args[1]);
    case Op::modulo: return as(fmt::format("{0} % CASE WHEN {1} <> 0 THEN {1} END", args[0], args[1]), type);
    case Op::round:
      return fmt::format(
          "CASE WHEN abs({0}) >= 1e15 THEN {0} ELSE {1} END", args[0],
          as(as(leading_digits(args[0], static_cast<int>(node.args[1].number.integer())), text), real));
    case Op::cast: return cast(args[0], node.args[0].type, type);
    case Op::floor:
    case Op::ceil:
    case Op::sum: return as(standard(node, args), type);
    case Op::min:
    case Op::max:
      if (type.kind == Kind::boolean)
        return fmt::format("bool_{}({})", node.op == Op::min ? "and" : "or", args[0]);
      return standard(node, std::array{sort_key(args[0], type)});
    case Op::trim: return fmt::format("trim({}, ' ')", args[0]);
    case Op::substr:
      return fmt::format("substr({}, {}, {})", args[0], clamped(node.args[1], args[1], 1),
                         clamped(node.args[2], args[2], 0));
    case Op::split_part:
      return fmt::format("split_part({}, {}, {})", args[0], args[1], node.args[2].number.integer());
    case Op::position: return fmt::format("strpos({}, {})", args[0], args[1]);
    case Op::part:
      return as(
          fmt::format(
              "extract({} FROM {})", node.args[0].text == "weekday" ? "isodow" : node.args[0].text,
              node.args[1].type.kind == Kind::date ? fmt::format("CAST({} AS TIMESTAMP)", args[1]) : args[1]),
          integer);
    case Op::truncate:
      return as(fmt::format("date_trunc('{}', CAST({} AS TIMESTAMP))", node.args[0].text, args[1]), type);
    case Op::shift: return shift(node, args);
    case Op::wall: {
      // PostgreSQL would read a bare offset with the opposite sign.
      const std::string& zone = node.args[1].text;
      if (!is_letter(zone[0]) || zone.contains(':'))
        return fmt::format("({} + {})", args[0],
                           seconds(std::to_string(Zone::named(zone).value_or(Zone{}).wall(0) / second)));
      // It would also take CET for an abbreviation that knows no summer, so a link is followed first.
      return as(fmt::format("timezone({}, CAST({} AS TIMESTAMPTZ))",
                            quote_text(std::chrono::locate_zone(zone)->name()), args[0]),
                type);
    }
    default: return standard(node, args);
  }
}

bool TypedDialect::holds(const TableShape::Column& declared, const Column& column) const {
  if (!declared.type || declared.type->kind != column.type.kind) return false;
  return declared.type->precision == 0 ||
         (declared.type->scale >= column.type.scale &&
          declared.type->precision - declared.type->scale >= column.type.precision - column.type.scale);
}

std::string TypedDialect::foreign_values(const Column& column) const {
  const std::string name = quote_name(column.name);
  const Type type = column.type;
  if (type.kind == Kind::decimal)
    return fmt::format("{0} <> round({0}, {1}) OR abs({0}) > {2}", name, type.scale,
                       literal(Value::exact(power_of_ten(type.precision) - 1), type));
  if (type.kind == Kind::real) return fmt::format("abs({}) >= {}", name, as("'Infinity'", real));
  if (type.kind != Kind::date && type.kind != Kind::timestamp) return "";
  const Micros tick = type.kind == Kind::date ? day : 1;
  return fmt::format("{} NOT BETWEEN {} AND {}", name, literal(Value::exact(earliest_moment / tick), type),
                     literal(Value::exact(latest_moment / tick), type));
}

}  // namespace elek
