#include "publish/exports/lake/iceberg/layout.h"

#include <fmt/format.h>

#include "base/text.h"
#include "publish/exports/lake/iceberg/manifests.h"

namespace elek::lake::iceberg {
namespace {

std::string iceberg_type(Type type) {
  constexpr std::array names{"boolean", "long", "double",      "",      "string",
                             "date",    "time", "timestamptz", "string"};
  return type.kind == Kind::decimal ? fmt::format("decimal({}, {})", type.precision, type.scale)
                                    : names[std::to_underlying(type.kind)];
}

// Whether Iceberg lets a field take the type, and keep its id.
bool may_become(const Json& field, Type type) {
  if (!field.at("type").is_string()) return false;
  const std::string known = field["type"];
  if (type.kind == Kind::decimal) {
    const std::optional<Type> before = Type::named(replace_all(known, " ", ""));
    return before && before->kind == Kind::decimal && before->scale == type.scale &&
           before->precision <= type.precision;
  }
  return known == iceberg_type(type) || (known == "int" && type.kind == Kind::integer) ||
         (known == "float" && type.kind == Kind::real);
}

const Json& with_id(const Json& list, const char* key, const Json& id) {
  return list.at(static_cast<std::size_t>(
      std::ranges::find_if(list, [&](const Json& item) { return item.at(key) == id; }) - list.begin()));
}

// A new name in the place of one that is gone is a renaming. Were it not, no row would be wrong for it, as
// all files are written anew.
Json fields_for(const Json& known, std::span<const Column> columns, int& last_id) {
  Json fields = Json::array();
  for (const Column& column : columns) {
    auto field =
        std::ranges::find_if(known, [&](const Json& each) { return each.at("name") == column.name; });
    if (field == known.end() && fields.size() < known.size() &&
        !std::ranges::contains(columns, known[fields.size()].at("name").get<std::string>(), &Column::name))
      field = known.begin() + std::ssize(fields);
    Json next = field != known.end() && may_become(*field, column.type) ? *field : Json{{"id", ++last_id}};
    next.update({{"name", column.name}, {"required", false}});
    // Catalogs differ in how they spell a decimal.
    if (replace_all(next.value("type", ""), " ", "") != replace_all(iceberg_type(column.type), " ", ""))
      next["type"] = iceberg_type(column.type);
    fields.push_back(std::move(next));
  }
  return fields;
}

bool is_in_the_way(const Json& spec, const Subject& subject) {
  return std::ranges::any_of(spec.at("fields"), [&](const Json& field) {
    return std::ranges::contains(subject.columns, field.at("name").get<std::string>(), &Column::name);
  });
}

Json partition_fields_for(const Json& specs, const Subject& subject, std::span<const int> field_ids,
                          int last_id) {
  if (!subject.window) return Json::array();
  const std::string_view period = period_names[std::to_underlying(partition_period(*subject.window))];
  Json field{
      {"source-id", field_ids[subject.window->column]}, {"transform", period}, {"field-id", last_id + 1}};
  for (const Json& spec : specs)
    for (const Json& known : spec.at("fields")) {
      if (known.at("source-id") != field["source-id"] || known.at("transform") != field["transform"])
        continue;
      if (!is_in_the_way(spec, subject) && known.at("name") == partition_field_name(spec))
        return Json::array({known});
      field["field-id"] = known.at("field-id");
    }
  // No column can ever have this name, and no second field.
  field["name"] =
      fmt::format("_elek_{}{}", period, field["field-id"] == 1000 ? "" : '_' + field["field-id"].dump());
  return Json::array({field});
}

// Catalogs refuse a column with the name of a field in any spec, so that spec goes, with the snapshots that
// use it.
void clear_the_way(const Json& metadata, const Subject& subject, Layout& layout, Json& spec_updates) {
  Json specs = Json::array();
  for (const Json& spec : metadata.at("partition-specs"))
    if (is_in_the_way(spec, subject)) specs.push_back(spec.at("spec-id"));
  if (specs.empty()) return;
  spec_updates.push_back({{"action", "remove-partition-specs"}, {"spec-ids", specs}});
  layout.updates.insert(layout.updates.begin(), spec_updates.begin(), spec_updates.end());
  spec_updates = Json::array();
  layout.ends_earlier_snapshots = true;
}

// Gives a schema or spec the id that the catalog has for it, or will give it. Returns whether it is new.
bool identify(Json& item, const Json& known, const char* key) {
  int next = 0;
  for (const Json& each : known) {
    if (each.at("fields") == item["fields"]) {
      item = each;
      return false;
    }
    next = std::max(next, each.at(key).get<int>() + 1);
  }
  item[key] = next;
  return true;
}

}  // namespace

Layout layout_for(const Json& metadata, const Subject& subject, std::span<const Column> columns) {
  const bool exists = !metadata.is_null();
  const Json none = Json::array();
  const Json& schemas = exists ? metadata.at("schemas") : none;
  const Json& specs = exists ? metadata.at("partition-specs") : none;
  int last_id = exists ? metadata.at("last-column-id").get<int>() : 0;

  Layout layout;
  layout.schema = {
      {"type", "struct"},
      {"fields",
       fields_for(
           exists ? with_id(schemas, "schema-id", metadata.at("current-schema-id")).at("fields") : none,
           columns, last_id)}};
  for (const Json& field : layout.schema["fields"]) layout.field_ids.push_back(field["id"]);
  layout.spec = {{"fields", partition_fields_for(specs, subject, layout.field_ids,
                                                 exists ? metadata.value("last-partition-id", 999) : 999)}};
  if (identify(layout.schema, schemas, "schema-id"))
    layout.updates.push_back(
        {{"action", "add-schema"}, {"schema", layout.schema}, {"last-column-id", last_id}});
  const bool is_new_spec = identify(layout.spec, specs, "spec-id");
  if (!exists) return layout;

  if (layout.schema["schema-id"] != metadata["current-schema-id"])
    layout.updates.push_back({{"action", "set-current-schema"},
                              {"schema-id", layout.updates.empty() ? layout.schema["schema-id"] : Json(-1)}});
  Json spec_updates = Json::array();
  if (is_new_spec) spec_updates.push_back({{"action", "add-spec"}, {"spec", layout.spec}});
  if (layout.spec["spec-id"] != metadata.at("default-spec-id"))
    spec_updates.push_back(
        {{"action", "set-default-spec"}, {"spec-id", is_new_spec ? Json(-1) : layout.spec["spec-id"]}});
  clear_the_way(metadata, subject, layout, spec_updates);
  layout.updates.insert(layout.updates.end(), spec_updates.begin(), spec_updates.end());
  layout.requirements = {
      {{"type", "assert-current-schema-id"}, {"current-schema-id", metadata["current-schema-id"]}},
      {{"type", "assert-last-assigned-field-id"}, {"last-assigned-field-id", metadata["last-column-id"]}},
      {{"type", "assert-default-spec-id"}, {"default-spec-id", metadata["default-spec-id"]}}};
  return layout;
}

Json partition_number(Micros partition, const Window& window) {
  if (partition == Window::none) return {};
  if (window.every != Period::month) return floor_div(partition, window.every == Period::hour ? hour : day);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(partition / day))};
  return ((static_cast<int>(date.year()) - 1970) * 12) +
         static_cast<int>(static_cast<unsigned>(date.month())) - 1;
}

Micros partition_start(const Json& number, const Window& window) {
  if (number.is_null()) return Window::none;
  const int count = number;
  if (window.every != Period::month) return count * (window.every == Period::hour ? hour : day);
  const auto years = static_cast<int>(floor_div(count, 12));
  return days_from_civil(1970 + years, count - (12 * years) + 1, 1).value_or(0) * day;
}

}  // namespace elek::lake::iceberg
