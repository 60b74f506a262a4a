// From logicalType, physicalType and format to one of elek's types.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "base/unicode.h"
#include "spec/contract/odcs.h"

namespace elek::odcs {
namespace {

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

// The logical type that a property without one has by its other keys.
std::string_view implied_type(const Setting& property, std::string_view physical) {
  if (property.find("properties") != nullptr || is_any(physical, {"object", "struct", "record"}))
    return "object";
  if (property.find("items") != nullptr || is_any(physical, {"array", "list"})) return "array";
  if (is_any(physical, {"int", "integer", "bigint", "smallint", "tinyint", "long", "short", "int2", "int4",
                        "int8", "int32", "int64", "serial", "bigserial"}))
    return "integer";
  if (is_any(physical, {"decimal", "numeric", "number", "money", "double", "float", "real", "float4",
                        "float8", "float32", "float64"}))
    return "number";
  if (is_any(physical, {"bool", "boolean"})) return "boolean";
  if (is_any(physical, {"date", "time"})) return physical;
  if (physical.starts_with("timestamp") || physical.starts_with("datetime")) return "timestamp";
  return "string";
}

Type decimal_type(const Setting& physical) {
  const std::string_view text = physical.text();
  const std::size_t open = text.find_first_of("([");
  if (open == std::string_view::npos) return {Kind::decimal, decimal_digits_max, 9};
  const auto parts = split(text.substr(open + 1, text.find_first_of(")]") - open - 1), ',');
  Type type{Kind::decimal};
  const auto read = [](std::string_view part, int& number) {
    part = trim(part);
    return !part.empty() && std::from_chars(part.begin(), part.end(), number).ptr == part.end();
  };
  if (parts.size() > 2 || !read(parts[0], type.precision) ||
      (parts.size() == 2 && !read(parts[1], type.scale)) || type.precision < 1 ||
      type.precision > decimal_digits_max || type.scale < 0 || type.scale > type.precision)
    physical.expected(fmt::format("like decimal(12,2), with at most {} digits", decimal_digits_max),
                      "within { }, write it in quotes");
  return type;
}

Type number_type(const Setting* physical, std::string_view name) {
  if (name == "money") return {Kind::decimal, 19, 4};
  if (is_any(name, {"decimal", "numeric", "dec", "bignumeric"}) ||
      (name == "number" && physical->text().contains('(')))
    return decimal_type(*physical);
  return {Kind::real};
}

void read_date_pattern(const Setting& format, Field& field) {
  if (is_any(replace_all(to_lower(format.text()), " ", ""),
             {"date", "time", "date-time", "datetime", "iso8601", "iso-8601", "rfc3339"}))
    return;
  auto pattern = DatePattern::compile(format.text());
  if (!pattern) format.expected("a date pattern such as dd/MM/yyyy HH:mm", pattern.error());
  field.pattern = std::move(*pattern);
}

// ODCS v3.0 has only `date`, so the physical type or the format tells a timestamp from it.
Kind temporal_kind(std::string_view logical, std::string_view physical, const Field& field) {
  if (logical != "date") return logical == "time" ? Kind::time : Kind::timestamp;
  if (physical == "date") return Kind::date;
  if (physical.starts_with("timestamp") || physical.starts_with("datetime")) return Kind::timestamp;
  if (physical == "time" || (field.pattern && !field.pattern->has_date())) return Kind::time;
  return field.pattern && field.pattern->has_time() ? Kind::timestamp : Kind::date;
}

// Whether a rule that rejects rows has a test of this kind that is strict enough.
template <typename Kind>
bool has_test(const Field& field, const auto& suffices) {
  return std::ranges::any_of(field.rules, [&](const Rule& rule) {
    return !rule.tolerance && std::ranges::any_of(rule.tests, [&](const Test& test) {
      return std::holds_alternative<Kind>(test) && suffices(std::get<Kind>(test));
    });
  });
}

struct Range {
  Int128 least;
  Int128 most;
  bool is_certain;  // int has 32 bits in some databases, and 64 in others
};

Range range_of(const std::string& physical, const std::string& name, std::optional<std::size_t> size) {
  const bool is_unsigned =
      physical.contains("unsigned") || name.starts_with("uint") || name.starts_with("ubig");
  const std::string_view bare = std::string_view(name).substr(name.starts_with('u') ? 1 : 0);
  const int bits = is_any(bare, {"tinyint", "byte"})                                     ? 8
                   : is_any(bare, {"smallint", "short", "int2", "int16", "smallserial"}) ? 16
                   : bare == "mediumint"                                                 ? 24
                   : is_any(bare, {"int", "integer", "int4", "int32", "serial"})         ? 32
                                                                                         : 64;
  if (size && *size < 19 && is_any(name, {"decimal", "numeric", "number"})) {
    const Int128 most = power_of_ten(static_cast<int>(*size)) - 1;
    return {is_unsigned ? 0 : -most, most, true};
  }
  const Int128 half = Int128{1} << (bits - 1);
  // One byte has a sign in MySQL, and none in SQL Server.
  return {is_unsigned ? 0 : -half,
          std::min<Int128>((is_unsigned || bits == 8 ? 2 * half : half) - 1,
                           std::numeric_limits<std::int64_t>::max()),
          is_unsigned || !is_any(name, {"int", "integer"})};
}

bool upholds(const Field& field, Range range) {
  return (range.most == std::numeric_limits<std::int64_t>::max() ||
          has_test<Bound>(
              field, [&](const Bound& bound) { return bound.upper && bound.limit.exact() <= range.most; })) &&
         (range.least == std::numeric_limits<std::int64_t>::min() ||
          has_test<Bound>(
              field, [&](const Bound& bound) { return !bound.upper && bound.limit.exact() >= range.least; }));
}

// Adds the rule that the physical type stands for, unless another says as much. Where that is not certain, it
// returns how to say it.
std::string add_limit(const Context& context, const Setting& setting, const FieldDraft& draft) {
  const Field& field = draft.field;
  const std::string physical = to_lower(setting.text());
  const std::string name = physical.substr(0, physical.find_first_of("([< "));
  const std::size_t open = physical.find_first_of("([");
  std::size_t size = 0;
  const bool has_size =
      open != std::string::npos && std::from_chars(trim(std::string_view(physical).substr(open + 1)).begin(),
                                                   physical.data() + physical.size(), size)
                                           .ec == std::errc();
  const Kind kind = field.column.type.kind;
  if (kind == Kind::text && has_size && (name.contains("char") || is_any(name, {"string", "text"})) &&
      !has_test<SizeLimit>(field, [&](const SizeLimit& limit) { return limit.upper && limit.limit <= size; }))
    draft.add_rule(context, setting, "physicalType", "is too long for " + printable(setting.text()),
                   SizeLimit{size, true});
  if (kind == Kind::text && has_size && is_any(name, {"varbinary", "binary"}))
    return std::ranges::contains(field.rules, "maxLength", &Rule::name) ? "" : "maxLength";
  if (kind == Kind::text && is_any(name, {"uuid", "uniqueidentifier"}))
    return std::ranges::contains(field.rules, "format", &Rule::name) ? "" : "format: uuid";
  if (kind == Kind::real && is_any(name, {"float4", "float32"}))
    return std::ranges::contains(field.rules, "format", &Rule::name) ? "" : "format: f32";
  if (kind != Kind::integer) return "";
  const Range range = range_of(physical, name, has_size ? std::optional(size) : std::nullopt);
  if (upholds(field, range)) return "";
  if (!range.is_certain) return fmt::format("minimum: {} and maximum: {}", range.least, range.most);
  draft.add_rule(context, setting, "physicalType", "is out of range for " + printable(setting.text()),
                 Bound{Value::exact(range.most), true});
  draft.field.rules.back().tests.emplace_back(Bound{Value::exact(range.least), false});
  return "";
}

}  // namespace

void read_physical_limits(const Context& context, const Setting& property, const FieldDraft& draft) {
  const Setting* physical = property.find("physicalType");
  if (physical == nullptr) return;
  const std::string written = to_lower(physical->text());
  const std::string name = written.substr(0, written.find_first_of("([< "));
  const Type type = draft.field.column.type;
  const auto note = [&](const std::string& why) {
    context.not_enforced(*physical, draft.path, "physicalType", why);
  };
  if (const std::string rule = add_limit(context, *physical, draft); !rule.empty())
    return note(fmt::format("elek does not take limits from {}; add {} under logicalTypeOptions",
                            printable(physical->text()), rule));
  if (name == "enum" && std::ranges::none_of(draft.field.rules, [](const Rule& rule) {
        return std::holds_alternative<OneOf>(rule.tests.front());
      }))
    return note("elek does not take values from an enum; list them as validValues in a quality rule");
  const std::size_t open = written.find('(');
  if (type.is_temporal() && open != std::string::npos && written[open + 1] >= '0' && written[open + 1] < '6')
    return note("elek keeps six places after the seconds");
  if (type.kind == Kind::text && !is_any(implied_type(property, name), {"string", "object", "array"}))
    note(fmt::format("the logicalType is string, so values that are no {} load too",
                     printable(physical->text())));
}

void read_type(const Setting& property, Field& field) {
  constexpr std::array<std::string_view, 11> logical_types{"string",  "date",    "timestamp", "time",
                                                           "number",  "integer", "object",    "array",
                                                           "boolean", "map",     "vector"};
  const Setting* physical_type = property.find("physicalType");
  const std::string written = physical_type != nullptr ? to_lower(physical_type->text()) : "";
  const std::string physical = written.substr(0, written.find_first_of("([< "));
  const Setting* logical_type = property.find("logicalType");
  const std::string_view logical = logical_type != nullptr
                                       ? logical_types[logical_type->index_in(logical_types)]
                                       : implied_type(property, physical);
  const Setting* options = property.find("logicalTypeOptions");
  const Setting* format = options != nullptr ? options->find("format") : nullptr;

  Type& type = field.column.type;
  if (physical == "any_json") {
    if (logical_type != nullptr)
      logical_type->fail("any_json takes every kind of value, so it has no logicalType",
                         "remove one of the two");
    type = {Kind::json};
  } else if (logical == "string") {
    type = {Kind::text};
  } else if (logical == "boolean") {
    type = {Kind::boolean};
  } else if (logical == "integer") {
    const bool wide = format != nullptr && is_any(format->text(), {"u64", "i128", "u128"});
    type = wide ? Type{Kind::decimal, decimal_digits_max, 0} : Type{Kind::integer};
  } else if (logical == "number") {
    type = number_type(physical_type, physical);
  } else if (is_any(logical, {"date", "time", "timestamp"})) {
    if (format != nullptr) read_date_pattern(*format, field);
    type = {temporal_kind(logical, physical, field)};
    if (field.pattern && field.pattern->has_date() == (type.kind == Kind::time))
      format->expected("the pattern of a " + type.name());
  } else {
    type = {Kind::json};
    field.nesting = logical == "object" ? Nesting::object : logical == "map" ? Nesting::map : Nesting::array;
  }
}

}  // namespace elek::odcs
