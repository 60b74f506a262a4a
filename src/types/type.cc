#include "types/type.h"

#include <fmt/format.h>

#include <charconv>
#include <string_view>
#include <utility>

#include <algorithm>
#include "base/json.h"
#include "base/time/calendar.h"
#include "base/unicode.h"

namespace elek {
namespace {

constexpr std::array<std::string_view, 9> kind_names{"boolean", "integer", "number",    "decimal", "text",
                                                     "date",    "time",    "timestamp", "json"};

std::string decimal_text(Int128 digits, int scale) {
  std::string text = fmt::format("{:0{}}", digits < 0 ? -digits : digits, scale + 1);
  if (scale > 0) text.insert(text.end() - scale, '.');
  return digits < 0 ? '-' + text : text;
}

}  // namespace

std::string Type::name() const {
  if (kind == Kind::decimal) return fmt::format("decimal({},{})", precision, scale);
  return std::string(kind_names[std::to_underlying(kind)]);
}

std::optional<Type> Type::named(std::string_view name) {
  const auto* found = std::ranges::find(kind_names, name.substr(0, name.find('(')));
  if (found == kind_names.end()) return std::nullopt;
  Type type{static_cast<Kind>(found - kind_names.begin())};
  if (type.kind == Kind::decimal && name.contains(',')) {
    std::from_chars(name.begin() + found->size() + 1, name.end(), type.precision);
    std::from_chars(name.begin() + name.find(',') + 1, name.end(), type.scale);
  }
  const bool possible =
      type.scale >= 0 && type.scale <= type.precision && type.precision <= decimal_digits_max;
  return possible && type.name() == name ? std::optional(type) : std::nullopt;
}

std::string to_text(Value value, Type type) {
  std::array<char, moment_text_max> text{};
  switch (type.kind) {
    case Kind::boolean: return value.integer() != 0 ? "true" : "false";
    case Kind::integer: return fmt::to_string(value.integer());
    case Kind::real: return fmt::to_string(value.real());
    case Kind::decimal: return decimal_text(value.exact(), type.scale);
    case Kind::text:
    case Kind::json: return std::string(value.text());
    case Kind::date: return {text.data(), write_date(text.data(), value.integer())};
    case Kind::time: return {text.data(), write_time(text.data(), value.integer())};
    case Kind::timestamp: return timestamp_text(value.integer());
  }
  std::unreachable();
}

void append_json(std::string& out, Value value, Type type) {
  if (value.is_null()) {
    out += "null";
  } else if (type.kind == Kind::text) {
    append_json_string(out, value.text());
  } else if (type.kind == Kind::timestamp) {
    append_json_string(out, timestamp_text(value.integer()).replace(10, 1, "T") + 'Z');
  } else if (type.is_temporal()) {
    append_json_string(out, to_text(value, type));
  } else {
    out += to_text(value, type);
  }
}

void append_json(std::string& out, std::span<const Value> row, std::span<const Column> columns) {
  for (std::size_t index = 0; index < row.size(); ++index) {
    out += index == 0 ? '{' : ',';
    append_json_string(out, columns[index].name);
    out += ':';
    append_json(out, row[index], columns[index].type);
  }
  out += '}';
}

std::string shown(Value value, const Column& column) {
  if (value.is_null()) return "null";
  return shown(to_text(value, column.type), column.secrecy);
}

bool has_secrets(std::span<const Column> columns) { return std::ranges::any_of(columns, &Column::is_secret); }

double to_double(Value value, Type type) {
  if (type.kind == Kind::real) return value.real();
  // One division is correctly rounded while both of its sides are exact.
  constexpr Int128 exact_max = Int128{1} << 53U;
  if (value.exact() < exact_max && value.exact() > -exact_max && type.scale <= 22)
    return static_cast<double>(value.integer()) / static_cast<double>(power_of_ten(type.scale));
  const std::string text = decimal_text(value.exact(), type.scale);
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::vector<Type> types_of(std::span<const Column> columns) {
  std::vector<Type> types(columns.size());
  std::ranges::transform(columns, types.begin(), &Column::type);
  return types;
}

}  // namespace elek
