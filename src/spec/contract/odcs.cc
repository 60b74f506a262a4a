// The outline of an ODCS document: its header, objects and properties.
#include "spec/contract/odcs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::odcs {

void Context::enforced(const Setting& rule, std::string column, std::string name, std::string how) const {
  table.notes.push_back({rule.place(), std::move(column), std::move(name), true, std::move(how)});
}

void Context::not_enforced(const Setting& rule, std::string column, std::string name, std::string why) const {
  table.notes.push_back({rule.place(), std::move(column), std::move(name), false, std::move(why)});
}

void Context::check_keys(const Setting& map, const std::string& column,
                         std::span<const std::string_view> known) const {
  for (const Setting& entry : map.entries()) {
    if (std::ranges::contains(known, entry.name())) continue;
    const std::string message = "the standard has no key " + in_quotes(entry.name()) + " here";
    if (entry.shape() == Setting::Shape::null && entry.name().ends_with(')'))
      entry.fail_at_name(message, "inside YAML's { }, put a value with a comma in quotes");
    if (entry.name().size() > 4 && nearest(entry.name(), known))
      entry.fail_at_name(message, suggest(entry.name(), known));
    not_enforced(entry, column, entry.name(), message);
    if (closed_keys)
      contract.faults.emplace_back(ErrorKind::usage, message, entry.place(), "move it to customProperties");
  }
}

void FieldDraft::add_rule(const Context& context, const Setting& source, std::string name,
                          std::string complaint, Test test) const {
  context.enforced(source, path, name, "each row");
  field.rules.push_back({std::move(name), std::move(complaint), {std::move(test)}});
}

namespace {

bool is_set(const Setting& property, std::string_view key) {
  const Setting* flag = property.find(key);
  return flag != nullptr && flag->flag();
}

std::string text_or(const Setting& map, std::string_view key, const std::string& otherwise) {
  const Setting* found = map.find(key);
  return found != nullptr ? found->text() : otherwise;
}

void read_names(const Setting& property, Field& field) {
  const std::string& name = property.at("name").text();
  field.column.name = text_or(property, "physicalName", name);
  if (name.empty() || field.column.name.empty()) property.fail("a property's name cannot be empty");
  field.labels = {name};
  if (field.column.name != name) field.labels.push_back(field.column.name);
  if (const Setting* synonyms = property.find("synonyms"))
    for (const Setting& entry : synonyms->items())
      field.labels.push_back((entry.shape() == Setting::Shape::map ? entry.at("synonym") : entry).text());
}

void read_field(const Context& context, const Setting& property, const FieldDraft& draft);

void read_children(const Context& context, const Setting& property, const FieldDraft& draft) {
  Field& field = draft.field;
  const Secrecy own = field.column.secrecy;
  const auto add = [&](const Setting& child, std::string_view suffix) {
    Field& added = field.children.emplace_back();
    if (suffix.empty()) read_names(child, added);
    added.column.secrecy = own;
    read_field(context, child,
               {added, draft.path + (suffix.empty() ? '.' + added.column.name : std::string(suffix)), true});
    field.column.secrecy = std::max(field.column.secrecy, added.column.secrecy);
  };
  if (const Setting* members = property.find("properties");
      members != nullptr && field.nesting == Nesting::object)
    for (const Setting& member : members->items()) add(member, "");
  if (const Setting* items = property.find("items"); items != nullptr && field.nesting == Nesting::array)
    add(*items, "[]");
  if (field.nesting == Nesting::map) {
    add(property.at("map").at("key"), ".key");
    add(property.at("map").at("value"), ".value");
  }
}

void note_unused_keys(const Context& context, const Setting& property, const FieldDraft& draft) {
  const auto note = [&](const char* key, bool is_used, const char* why) {
    if (const Setting* found = property.find(key); found != nullptr && !is_used)
      context.not_enforced(*found, draft.path, key, why);
  };
  const Nesting nesting = draft.field.nesting;
  note("properties", nesting == Nesting::object,
       nesting == Nesting::array ? "an array has no properties; put them under its items"
                                 : "only an object has properties");
  note("items", nesting == Nesting::array, "only an array has items");
  note("map", nesting == Nesting::map, "the logicalType is not map");
  note("encryptedName", false, "elek stores the value as it is sent, and encrypts nothing");
  note("transformLogic", false, "elek loads what is sent, and does not compute or verify it");
}

void read_field(const Context& context, const Setting& property, const FieldDraft& draft) {
  context.check_keys(property, draft.path,
                     {"id",
                      "name",
                      "physicalName",
                      "logicalType",
                      "logicalTypeOptions",
                      "physicalType",
                      "required",
                      "unique",
                      "primaryKey",
                      "primaryKeyPosition",
                      "enum",
                      "quality",
                      "relationships",
                      "properties",
                      "items",
                      "map",
                      "description",
                      "businessName",
                      "classification",
                      "examples",
                      "tags",
                      "synonyms",
                      "deprecated",
                      "semanticType",
                      "partitioned",
                      "partitionKeyPosition",
                      "encryptedName",
                      "criticalDataElement",
                      "transformSourceObjects",
                      "transformLogic",
                      "transformDescription",
                      "authoritativeDefinitions",
                      "customProperties"});
  Field& field = draft.field;
  field.place = property.place();
  field.id = text_or(property, "id", "");
  if (const std::string level = to_lower(trim(text_or(property, "classification", "")));
      !level.empty() && level != "public" && level != "internal")
    field.column.secrecy = Secrecy::sums;
  read_type(property, field);
  context.enforced(property, draft.path, "type", "each row: " + field.column.type.name());
  field.required = is_set(property, "required");
  if (field.required) context.enforced(property.at("required"), draft.path, "required", "each row");
  read_children(context, property, draft);
  read_options(context, property, draft);
  read_quality(context, property, &draft);
  read_physical_limits(context, property, draft);
  note_unused_keys(context, property, draft);
  if (!draft.nested) return;
  for (const std::string key : {"unique", "primaryKey", "relationships"})
    if (const Setting* rule = property.find(key); rule != nullptr && (key == "relationships" || rule->flag()))
      context.not_enforced(*rule, draft.path, key, "it belongs to a nested value");
}

void read_columns(const Context& context, const Setting& properties) {
  TableContract& table = context.table;
  if (properties.items().size() > columns_max)
    properties.fail(fmt::format("a table can have at most {} columns", grouped(columns_max)));
  std::set<std::string> names;
  std::vector<std::pair<double, std::size_t>> key;
  for (const Setting& property : properties.items()) {
    const std::size_t index = table.fields.size();
    Field& field = table.fields.emplace_back();
    read_names(property, field);
    const std::string& name = field.column.name;
    if (!names.insert(to_lower(name)).second)
      property.fail("there are two columns named " + in_quotes(name),
                    "databases ignore letter case in names");
    if (to_lower(name).starts_with("_elek_")) property.fail("names that start with _elek_ are elek's own");
    read_field(context, property, {field, name, false});
    if (is_set(property, "primaryKey")) {
      const Setting* position = property.find("primaryKeyPosition");
      key.emplace_back(position != nullptr && position->number() > 0 ? position->number() : columns_max,
                       index);
      field.required = true;
      context.enforced(property.at("primaryKey"), name, "primaryKey", "each row");
    }
    if (is_set(property, "unique")) {
      table.unique.push_back(index);
      context.enforced(property.at("unique"), name, "unique", "each row");
    }
  }
  std::ranges::sort(key);
  for (const auto& [position, index] : key) table.key.push_back(index);
}

void read_object(const Context& context, const Setting& object) {
  context.check_keys(object, "",
                     {"id", "name", "physicalName", "logicalType", "physicalType", "properties", "quality",
                      "relationships", "description", "businessName", "dataGranularityDescription", "tags",
                      "synonyms", "deprecated", "context", "authoritativeDefinitions", "customProperties"});
  TableContract& table = context.table;
  table.name = object.at("name").text();
  table.physical_name = text_or(object, "physicalName", table.name);
  table.id = text_or(object, "id", "");
  if (const Setting* properties = object.find("properties")) read_columns(context, *properties);
  read_quality(context, object, nullptr);
}

// Returns the minor version: 1 for v3.1.0.
int read_header(const Setting& document, Contract& contract) {
  if (document.shape() != Setting::Shape::map || document.find("apiVersion") == nullptr)
    document.fail("this is not an ODCS contract, as it has no \"apiVersion\"",
                  "a contract starts with \"apiVersion: v3.1.0\" and \"kind: DataContract\"");
  const Setting& api_version = document.at("apiVersion");
  const std::string version = api_version.text().substr(api_version.text().starts_with('v') ? 1 : 0) + '.';
  if (!version.starts_with("3.0.") && !version.starts_with("3.1.") && !version.starts_with("3.2."))
    api_version.expected("a version from v3.0.0 to v3.2.x");
  if (const Setting* kind = document.find("kind"); kind != nullptr && kind->text() != "DataContract")
    kind->expected("DataContract");
  for (const std::string_view key : {"kind", "id", "version", "status"})
    if (document.find(key) == nullptr)
      contract.faults.emplace_back(ErrorKind::usage, fmt::format("the standard requires \"{}\"", key),
                                   document.place());
  return version[2] - '0';
}

}  // namespace
}  // namespace elek::odcs

namespace elek {

Contract read_contract(Setting document) {
  Contract contract;
  const int minor_version = odcs::read_header(document, contract);
  // Before v3.2, ${...} is plain text. These few stay so, for queries carried over from v3.0.
  constexpr std::array<std::string_view, 6> placeholders{"object",   "model", "table",
                                                         "property", "field", "column"};
  if (minor_version >= 2) document.expand_variables(placeholders);

  TableContract top_level;
  odcs::Context{contract, top_level, true}.check_keys(document, "",
                                                      {"apiVersion",
                                                       "kind",
                                                       "id",
                                                       "version",
                                                       "status",
                                                       "name",
                                                       "tenant",
                                                       "tags",
                                                       "domain",
                                                       "dataProduct",
                                                       "description",
                                                       "context",
                                                       "schema",
                                                       "servers",
                                                       "support",
                                                       "price",
                                                       "team",
                                                       "roles",
                                                       "slaDefaultElement",
                                                       "slaProperties",
                                                       "authoritativeDefinitions",
                                                       "customProperties",
                                                       "contractCreatedTs"});
  if (const Setting* schema = document.find("schema")) {
    for (const Setting& object : schema->items()) {
      TableContract& table = contract.tables.emplace_back();
      table.notes = top_level.notes;
      odcs::read_object({contract, table, minor_version >= 1}, object);
    }
    odcs::read_relationships(contract, *schema);
  }
  odcs::read_service_levels(contract, document);
  odcs::read_team(contract, document);
  return contract;
}

Contract read_contract(const std::filesystem::path& path) { return read_contract(read_yaml(path)); }

}  // namespace elek
