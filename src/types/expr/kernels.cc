#include "types/expr/kernels.h"

#include <fmt/format.h>
#include <chrono>
#include <cmath>
#include "base/text.h"
#include "base/unicode.h"
#include "types/expr/regexp.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"
#include "types/spelling/partitions.h"

namespace elek {

namespace {

Value finite(double number) { return std::isfinite(number) ? Value::real(number) : Value::spoilt(); }

// Halves go away from zero.
Value rescale(Int128 digits, int from, Type to) {
  if (to.scale >= from)
    return __builtin_mul_overflow(digits, power_of_ten(to.scale - from), &digits) ? Value::spoilt()
                                                                                  : fitted(digits, to);
  const Int128 unit = power_of_ten(from - to.scale);
  return fitted((digits + (digits < 0 ? -unit / 2 : unit / 2)) / unit, to);
}

// By its 15 leading digits, so that 1.005 is the half that it looks like.
Value real_to_exact(double number, Type to) {
  const std::string text = fmt::format("{:.14e}", number);
  const std::size_t mark = text.find('e');
  const Int128 digits = std::stoll(replace_all(text.substr(0, mark), ".", ""));
  const int shift = std::stoi(text.substr(mark + 1)) - 14 + to.scale;
  if (shift < -decimal_digits_max) return Value::exact(0);
  if (shift > decimal_digits_max) return Value::spoilt();
  const Value scaled =
      rescale(digits, std::max(-shift, 0), {Kind::decimal, decimal_digits_max, std::max(shift, 0)});
  return scaled.is_null() ? scaled : fitted(scaled.exact(), to);
}

Value calculate(const Expr& node, Value a, Value b) {
  if (node.type.kind == Kind::real) {
    if (node.op == Op::divide) return b.real() == 0 ? Value{} : finite(a.real() / b.real());
    return finite(node.op == Op::multiply ? a.real() * b.real()
                                          : a.real() + (node.op == Op::add ? b.real() : -b.real()));
  }
  if (node.op == Op::modulo) return b.exact() == 0 ? Value{} : Value::exact(a.exact() % b.exact());
  Int128 result = 0;
  const bool overflows =
      node.op == Op::multiply
          ? __builtin_mul_overflow(a.exact(), b.exact(), &result)
          : __builtin_add_overflow(a.exact(), node.op == Op::add ? b.exact() : -b.exact(), &result);
  return overflows ? Value::spoilt() : fitted(result, node.type);
}

Value round_real(double number, int places) {
  if (std::abs(number) >= 1e15) return Value::real(number);
  const Type type{Kind::decimal, decimal_digits_max, places};
  return Value::real(to_double(real_to_exact(number, type), type));
}

Value round_outwards(Value value, Type type, bool up) {
  if (type.kind == Kind::real) return Value::real(up ? std::ceil(value.real()) : std::floor(value.real()));
  const Int128 rest = value.exact() % power_of_ten(type.scale);
  return Value::exact((value.exact() / power_of_ten(type.scale)) + (up && rest > 0 ? 1 : 0) -
                      (!up && rest < 0 ? 1 : 0));
}

Value from_text(std::string_view text, Type to) {
  MarksSeen marks;
  text = trim(text);
  const Parsed parsed = to.is_numeric()    ? parse_number(text, to, DecimalMark::point, marks)
                        : to.is_temporal() ? parse_moment(text, to.kind, {})
                                           : parse_boolean(text);
  return parsed && !parsed->repaired ? parsed->value : Value::spoilt();
}

Value convert(Value value, Type from, Type to, Arena& arena) {
  if (from == to) return value;
  if (to.kind == Kind::text) return Value::text(arena.keep(to_text(value, from)));
  if (from.kind == Kind::text) return from_text(value.text(), to);
  if (to.kind == Kind::real) return Value::real(to_double(value, from));
  if (from.kind == Kind::real) return real_to_exact(value.real(), to);
  if (to.kind == Kind::timestamp) return Value::exact(Int128{value.integer()} * day);
  if (to.kind == Kind::date) return Value::exact(floor_div(value.integer(), day));
  if (to.kind == Kind::time)
    return Value::exact(value.integer() - period_start(value.integer(), Period::day));
  return rescale(value.exact(), from.scale, to);
}

// The offset of the character `count` places after the one at `from`.
std::size_t skip_characters(std::string_view text, std::size_t from, std::int64_t count) {
  for (; count > 0 && from < text.size(); --count)
    for (++from; from < text.size() && (static_cast<unsigned char>(text[from]) & 0xc0U) == 0x80;) ++from;
  return from;
}

// Goes back only to the last %, so no pattern takes more than text times pattern steps.
bool is_like(std::string_view text, std::string_view pattern) {
  std::size_t at = 0;
  std::size_t next = 0;
  std::optional<std::pair<std::size_t, std::size_t>> retry;
  while (at < text.size()) {
    const char wanted = next < pattern.size() ? pattern[next] : '\0';
    if (wanted == '%') {
      retry = {at, ++next};
    } else if (wanted == '_' || wanted == text[at]) {
      at = wanted == '_' ? skip_characters(text, at, 1) : at + 1;
      ++next;
    } else if (retry) {
      at = retry->first = skip_characters(text, retry->first, 1);
      next = retry->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', next) == std::string_view::npos;
}

std::string_view part_at(std::string_view text, std::string_view delimiter, std::int64_t place) {
  if (place < 0) {
    place += 2;
    for (std::size_t at = text.find(delimiter); at != std::string_view::npos;
         at = text.find(delimiter, at + delimiter.size()))
      ++place;
  }
  for (; place > 1 && text.contains(delimiter); --place)
    text.remove_prefix(text.find(delimiter) + delimiter.size());
  return text.substr(0, place == 1 ? text.find(delimiter) : 0);
}

Value text_operation(Op op, std::span<const Value> operands, Arena& arena) {
  const std::string_view text = operands[0].text();
  const auto kept = [&](const std::string& made) { return Value::text(arena.keep(made)); };
  const auto characters = [](std::string_view part) {
    return static_cast<std::int64_t>(character_count(part));
  };
  switch (op) {
    case Op::concat: return kept(std::string(text).append(operands[1].text()));
    case Op::like: return truth(is_like(text, operands[1].text()));
    case Op::lower:
    case Op::upper: return kept(change_case(text, op == Op::upper));
    case Op::trim: {
      const std::string_view rest = text.substr(std::min(text.find_first_not_of(' '), text.size()));
      return Value::text(rest.substr(0, rest.find_last_not_of(' ') + 1));
    }
    case Op::length: return Value::exact(characters(text));
    case Op::substr: {
      const std::size_t start =
          skip_characters(text, 0, std::max<std::int64_t>(operands[1].integer(), 1) - 1);
      return Value::text(text.substr(start, skip_characters(text, start, operands[2].integer()) - start));
    }
    case Op::replace:
      return operands[1].text().empty()
                 ? operands[0]
                 : kept(replace_all(std::string(text), operands[1].text(), operands[2].text()));
    case Op::split_part: return Value::text(part_at(text, operands[1].text(), operands[2].integer()));
    case Op::regexp_extract: {
      const auto found = regexp::extract(text, operands[1].text(), static_cast<int>(operands[2].integer()));
      return found ? Value::text(*found) : Value{};
    }
    case Op::regexp_replace: return kept(regexp::replace(text, operands[1].text(), operands[2].text()));
    case Op::partition: {
      const auto value = partition_value(text, operands[1].text());
      return value ? kept(*value) : Value{};
    }
    case Op::position: {
      const std::size_t found = text.find(operands[1].text());
      return Value::exact(found == std::string_view::npos ? 0 : 1 + characters(text.substr(0, found)));
    }
    default: return truth(text.ends_with(operands[1].text()));
  }
}

std::int64_t part_of(std::string_view unit, Micros moment) {
  const std::chrono::sys_days date{std::chrono::days(floor_div(moment, day))};
  const std::chrono::year_month_day civil(date);
  const Micros of_day = moment - period_start(moment, Period::day);
  if (unit == "year") return static_cast<int>(civil.year());
  if (unit == "month") return static_cast<unsigned>(civil.month());
  if (unit == "day") return static_cast<unsigned>(civil.day());
  if (unit == "weekday") return std::chrono::weekday(date).iso_encoding();
  return unit == "hour" ? of_day / hour : of_day % hour / minute;
}

Micros start_of(std::string_view unit, Micros moment) {
  if (unit == "year") return days_from_civil(static_cast<int>(part_of(unit, moment)), 1, 1).value_or(0) * day;
  return period_start(moment,
                      static_cast<Period>(std::ranges::find(period_names, unit) - period_names.begin()));
}

Value time_operation(const Expr& node, std::span<const Value> operands) {
  const Micros tick =
      node.args[node.op == Op::part || node.op == Op::truncate ? 1 : 0].type.kind == Kind::date ? day : 1;
  switch (node.op) {
    case Op::part: return Value::exact(part_of(operands[0].text(), operands[1].integer() * tick));
    case Op::truncate: return Value::exact(start_of(operands[0].text(), operands[1].integer() * tick) / tick);
    case Op::shift: {
      const Int128 moved = operands[0].exact() + (operands[1].exact() * operands[2].exact());
      return moved >= earliest_moment / tick && moved <= latest_moment / tick ? Value::exact(moved)
                                                                              : Value::spoilt();
    }
    case Op::elapsed:
      return Value::exact((operands[1].integer() - operands[0].integer()) / operands[2].integer());
    default: {
      thread_local Zone zone;
      if (zone.name() != operands[1].text()) zone = Zone::named(operands[1].text()).value_or(Zone{});
      return Value::exact(std::clamp(zone.wall(operands[0].integer()), earliest_moment, latest_moment));
    }
  }
}
}  // namespace

Value fitted(Int128 digits, Type type) {
  const bool fits = type.kind == Kind::decimal
                        ? digits < power_of_ten(type.precision) && digits > -power_of_ten(type.precision)
                        : digits == static_cast<std::int64_t>(digits);
  return fits ? Value::exact(digits) : Value::spoilt();
}

Value compute(const Expr& node, std::span<const Value> operands, Arena& arena) {
  if (node.op <= Op::divide) return calculate(node, operands[0], operands[1]);
  if (node.op == Op::round) return round_real(operands[0].real(), static_cast<int>(operands[1].integer()));
  if (node.op <= Op::ceil) return round_outwards(operands[0], node.args[0].type, node.op == Op::ceil);
  if (node.op <= Op::greatest) {
    if (operands[0].is_null() || operands[1].is_null()) return operands[operands[0].is_null() ? 1 : 0];
    return operands[(compare(operands[0], operands[1], node.type.storage()) < 0) == (node.op == Op::least)
                        ? 0
                        : 1];
  }
  if (node.op == Op::cast) return convert(operands[0], node.args[0].type, node.type, arena);
  return node.op <= Op::ends_with ? text_operation(node.op, operands, arena) : time_operation(node, operands);
}

std::partial_ordering compare(Value a, Value b, Storage storage) {
  if (storage == Storage::text) return a.text() <=> b.text();
  if (storage == Storage::real) return a.real() <=> b.real();
  return a.exact() <=> b.exact();
}

std::string describe_fault(const Expr& node) {
  if (node.op == Op::cast)
    return fmt::format("a value of type {} cannot be cast to {}", node.args[0].type.name(), node.type.name());
  return fmt::format("a result of {} is too large for the type {}", name_of(node.op), node.type.name());
}

}  // namespace elek
