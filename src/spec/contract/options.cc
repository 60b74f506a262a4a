// logicalTypeOptions and enum, as rules.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "spec/contract/odcs.h"
#include "spec/contract/pattern.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"

namespace elek::odcs {
namespace {

Parsed parse_constant(std::string_view text, const Field& field) {
  const Type type = field.column.type;
  MarksSeen unused;
  if (type.is_numeric()) return parse_number(text, type, DecimalMark::point, unused);
  if (type.kind == Kind::boolean) return parse_boolean(text);
  return parse_moment(text, type.kind,
                      {.pattern = field.pattern,
                       .zone = field.zone.value_or(Zone{}),
                       .repeated_hour = RepeatedHour::earlier});
}

Bound read_bound(const Setting& limit, const Field& field, bool upper, bool exclusive) {
  const Type type = field.column.type;
  if (type.kind == Kind::real) {
    const double inward = std::numeric_limits<double>::infinity() * (upper ? -1 : 1);
    return {Value::real(exclusive ? std::nextafter(limit.number(), inward) : limit.number()), upper};
  }
  Scaled scaled{0, true};
  if (type.is_numeric()) {
    const auto number = scale_number(limit.text(), type.scale);
    if (!number) limit.expected("a number");
    scaled = *number;
  } else {
    const Parsed moment = parse_constant(limit.text(), field);
    if (!moment) limit.fail(in_quotes(limit.spelling()) + ' ' + explain(moment.error(), type));
    scaled.floor = moment->value.exact();
  }
  if (upper) return {Value::exact(scaled.floor - (exclusive && scaled.exact ? 1 : 0)), upper};
  return {Value::exact(scaled.floor + (exclusive || !scaled.exact ? 1 : 0)), upper};
}

class OptionReader {
 public:
  OptionReader(const Context& context, const Setting& options, const FieldDraft& draft)
      : context_(context), options_(options), draft_(draft), type_(draft.field.column.type) {}

  void read() {
    if (type_.kind == Kind::text) read_text();
    if (type_.is_numeric()) read_number();
    if (type_.is_temporal()) read_temporal();
    if (draft_.field.nesting == Nesting::array) read_array();
    if (draft_.field.nesting == Nesting::object || draft_.field.nesting == Nesting::map) read_object();
    if (const Setting* members = type_.kind == Kind::json ? nullptr : take("enum")) {
      const OneOf list{read_values(members->items(), draft_.field, false)};
      add(*members, not_one_of(list), list);
    }
    context_.check_keys(options_, draft_.path, known_);
  }

 private:
  const Setting* take(std::string_view key) {
    known_.push_back(key);
    return options_.find(key);
  }

  void add(const Setting& option, std::string complaint, Test test) const {
    draft_.add_rule(context_, option, option.name(), std::move(complaint), std::move(test));
  }

  void read_size(std::string_view key, bool upper, std::string_view thing) {
    if (const Setting* limit = take(key))
      add(*limit, fmt::format("has {} than {}", upper ? "more" : "fewer", counted(limit->count(), thing)),
          SizeLimit{static_cast<std::size_t>(limit->count()), upper});
  }

  void read_text() {
    read_size("minLength", false, "character");
    read_size("maxLength", true, "character");
    if (const Setting* pattern = take("pattern"))
      add(*pattern, "does not match " + printable(pattern->spelling()), read_pattern(*pattern, type_));
    const Setting* format = take("format");
    if (format == nullptr) return;
    if (format->text() == "password") draft_.field.column.secrecy = Secrecy::sums;
    if (const auto test = string_format(format->text())) {
      add(*format, "is not a valid " + format->text(),
          Predicate{[test = *test](Value value) { return test(value.text()); }});
    } else {
      context_.not_enforced(
          *format, draft_.path, "format",
          fmt::format("elek does not know the format {}; give a pattern", in_quotes(format->text())));
    }
  }

  void read_side(std::string_view inclusive_key, std::string_view exclusive_key, bool upper) {
    const Setting* inclusive = take(inclusive_key);
    const Setting* exclusive = take(exclusive_key);
    // In v3.0 the exclusive key is a flag on the other.
    if (exclusive != nullptr &&
        (to_lower(exclusive->text()) == "true" || to_lower(exclusive->text()) == "false"))
      exclusive = exclusive->flag() ? std::exchange(inclusive, nullptr) : nullptr;
    if (inclusive != nullptr)
      add(*inclusive,
          fmt::format("is {} the {} {}", upper ? "above" : "below", inclusive_key, inclusive->spelling()),
          read_bound(*inclusive, draft_.field, upper, false));
    if (exclusive != nullptr)
      draft_.add_rule(context_, *exclusive, std::string(exclusive_key),
                      fmt::format("is not {} {}", upper ? "below" : "above", exclusive->spelling()),
                      read_bound(*exclusive, draft_.field, upper, true));
  }

  void read_bounds() {
    read_side("minimum", "exclusiveMinimum", false);
    read_side("maximum", "exclusiveMaximum", true);
    const Setting* least = options_.find("minimum");
    const Setting* most = options_.find("maximum");
    if (least == nullptr || most == nullptr) return;
    const Value low = read_bound(*least, draft_.field, false, false).limit;
    const Value high = read_bound(*most, draft_.field, true, false).limit;
    if (type_.kind == Kind::real ? low.real() > high.real() : low.exact() > high.exact())
      most->fail("no value lies between the minimum and this maximum");
  }

  // Decided on decimal digits, so that 0.3 is a multiple of 0.1 in a floating-point column too.
  [[nodiscard]] Predicate multiple_of(const Setting& step) const {
    int scale = type_.scale;
    std::optional<Scaled> digits = scale_number(step.text(), scale);
    while (digits && !digits->exact && scale < decimal_digits_max)
      digits = scale_number(step.text(), ++scale);
    if (!digits || !digits->exact || digits->floor <= 0) step.expected("a number above 0");
    if (type_.kind == Kind::real)
      return {[scale, divisor = digits->floor](Value value) {
        const auto scaled = scale_number(fmt::to_string(value.real()), scale);
        return scaled && scaled->exact && scaled->floor % divisor == 0;
      }};
    const Int128 divisor = digits->floor / std::gcd(digits->floor, power_of_ten(scale - type_.scale));
    return {[divisor](Value value) { return value.exact() % divisor == 0; }};
  }

  void read_width(const Setting& format) {
    constexpr std::array<std::string_view, 12> widths{"i8",  "u8",  "i16",  "u16",  "i32", "u32",
                                                      "i64", "u64", "i128", "u128", "f32", "f64"};
    const std::size_t index = format.index_in(widths);
    const std::string complaint = "is out of range for " + format.text();
    if (widths[index] == "f32") {
      add(format, complaint, Predicate{[type = type_](Value value) {
            return std::abs(to_double(value, type)) <= std::numeric_limits<float>::max();
          }});
    } else if (widths[index] != "f64") {
      if (type_.kind == Kind::real || type_.scale != 0) format.expected("f32 or f64 for a number");
      const bool is_signed = index % 2 == 0;
      const auto highest = static_cast<Int128>(
          ~UInt128{0} >> std::max(128U - (8U << (index / 2)) + (is_signed ? 1U : 0U), 1U));
      add(format, complaint, Bound{Value::exact(std::min(highest, power_of_ten(decimal_digits_max))), true});
      draft_.field.rules.back().tests.emplace_back(Bound{
          Value::exact(is_signed ? std::max(-highest - 1, -power_of_ten(decimal_digits_max)) : 0), false});
    }
  }

  void read_number() {
    read_bounds();
    if (const Setting* step = take("multipleOf"))
      add(*step, "is not a multiple of " + step->spelling(), multiple_of(*step));
    if (const Setting* format = take("format")) read_width(*format);
  }

  void read_temporal() {
    take("format");  // read with the type
    if (const Setting* zoned = take("timezone"))
      context_.not_enforced(
          *zoned, draft_.path, "timezone",
          "values load with an offset and without one; the latter are in the source's timezone");
    if (const Setting* zone = take("defaultTimezone")) draft_.field.zone = zone->zone();
    read_bounds();
  }

  void read_array() {
    read_size("minItems", false, "item");
    read_size("maxItems", true, "item");
    if (const Setting* unique = take("uniqueItems"); unique != nullptr && unique->flag()) {
      draft_.field.unique_items = true;
      context_.enforced(*unique, draft_.path, "uniqueItems", "each row");
    }
    read_vector();
  }

  void read_vector() {
    for (const std::string_view label : {"distanceMetric", "embeddingModel", "embeddingModelVersion"})
      take(label);
    const Setting* element = take("elementType");
    if (const Setting* normalized = take("normalized"); normalized != nullptr && normalized->flag())
      context_.not_enforced(*normalized, draft_.path, "normalized",
                            "the standard gives no tolerance for the length");
    const Setting* dimensions = take("dimensions");
    if (dimensions == nullptr) return;
    const auto size = static_cast<std::size_t>(dimensions->count());
    add(*dimensions, "does not have " + counted(dimensions->count(), "dimension"), SizeLimit{size, false});
    draft_.field.rules.back().tests.emplace_back(SizeLimit{size, true});
    Field item{.column = {.type = {Kind::real}}, .required = true};
    if (element != nullptr && !element->text().contains("float")) {
      using Range = std::pair<int, int>;
      const auto [lowest, highest] =
          element->choice<Range>({{"int8", {-128, 127}}, {"uint8", {0, 255}}, {"binary", {0, 1}}});
      item.column.type = {Kind::integer};
      item.rules.push_back({"elementType",
                            "is out of range for " + element->text(),
                            {Bound{Value::exact(lowest), false}, Bound{Value::exact(highest), true}}});
    }
    draft_.field.children.assign(1, item);
  }

  void read_object() {
    read_size("minProperties", false, "member");
    read_size("maxProperties", true, "member");
    const Setting* required = draft_.field.nesting == Nesting::object ? take("required") : nullptr;
    if (required == nullptr) return;
    std::vector<Field>& members = draft_.field.children;
    for (const std::string& name : required->texts()) {
      auto member = std::ranges::find_if(
          members, [&](const Field& field) { return std::ranges::contains(field.labels, name); });
      if (member == members.end())
        member = members.insert(member, {.column = {name, {Kind::json}}, .labels = {name}});
      member->required = true;
      context_.enforced(*required, draft_.path + '.' + name, "required", "each row");
    }
  }

  const Context& context_;
  const Setting& options_;
  const FieldDraft& draft_;
  Type type_;
  std::vector<std::string_view> known_;
};

void read_enum(const Context& context, const Setting& entries, const FieldDraft& draft) {
  if (draft.field.column.type.kind == Kind::json)
    return context.not_enforced(entries, draft.path, "enum", "the column is nested");
  std::vector<Setting> members;
  for (const Setting& entry : entries.items()) {
    const Setting* value = entry.shape() == Setting::Shape::map ? entry.find("value") : &entry;
    if (value != nullptr) members.push_back(*value);
  }
  if (members.empty()) entries.expected("a list of entries that each have a \"value\"");
  const OneOf list{read_values(members, draft.field, false)};
  draft.add_rule(context, entries, "enum", not_one_of(list), list);
}

}  // namespace

ValueList read_values(std::span<const Setting> members, const Field& field, bool lenient) {
  const Type type = field.column.type;
  ValueList list;
  for (const Setting& member : members) {
    if (member.shape() == Setting::Shape::null) continue;
    if (type.storage() == Storage::text) {
      list.texts.push_back(compose(member.text()));
    } else if (const Parsed parsed = parse_constant(member.text(), field)) {
      list.texts.push_back(to_text(parsed->value, type));
      list.values.push_back(parsed->value);
    } else if (lenient) {
      list.texts.push_back(member.text());
    } else {
      member.fail(in_quotes(member.spelling()) + ' ' + explain(parsed.error(), type));
    }
  }
  return list;
}

std::string not_one_of(const ValueList& list) {
  const auto shown = std::span(list.texts).first(std::min<std::size_t>(list.texts.size(), 8));
  return printable(fmt::format("is not one of {}{}", fmt::join(shown, ", "),
                               shown.size() < list.texts.size() ? ", ..." : ""));
}

Predicate read_pattern(const Setting& pattern, Type type) {
  auto test = compile_pattern(pattern.text());
  if (!test)
    pattern.fail(
        fmt::format("elek cannot match the pattern {}: {}", in_quotes(pattern.spelling()), test.error()),
        "write it without lookahead, lookbehind, backreferences or counts above 1000");
  return {[test = std::move(*test), type](Value value) {
    return type.storage() == Storage::text ? test(value.text()) : test(to_text(value, type));
  }};
}

void read_options(const Context& context, const Setting& property, const FieldDraft& draft) {
  if (const Setting* options = property.find("logicalTypeOptions"))
    OptionReader(context, *options, draft).read();
  if (const Setting* entries = property.find("enum")) read_enum(context, *entries, draft);
}

}  // namespace elek::odcs
