#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft.h"

namespace elek {

namespace {

std::string scalar(const std::string& text) {
  static const RE2 plain(R"([A-Za-z_][\w./-]*)");
  static const RE2 keyword("(?i)true|false|null|yes|no|on|off|y|n");
  if (RE2::FullMatch(text, plain) && !RE2::FullMatch(text, keyword)) return text;
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

std::string list(std::vector<std::string> items) {
  std::ranges::transform(items, items.begin(), scalar);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string logical_type(Type type) {
  if (type.kind == Kind::decimal) return fmt::format("number\n        physicalType: {}", type.name());
  return type.kind == Kind::text ? "string" : type.name();
}

std::string property_yaml(const Draft& draft, std::size_t index) {
  const Draft::Property& property = draft.properties[index];
  const Type type = property.column.type;
  std::string yaml =
      fmt::format("      - name: {}{}\n        logicalType: {}\n", scalar(property.column.name),
                  property.remark.empty() ? "" : " # " + printable(property.remark),
                  type.kind != Kind::json ? logical_type(type)
                  : property.is_array     ? "array"
                                          : "object");
  if (property.required) yaml += "        required: true\n";
  if (const auto part = std::ranges::find(draft.key, index); part != draft.key.end())
    yaml += fmt::format("        primaryKey: true\n        primaryKeyPosition: {}\n",
                        part - draft.key.begin() + 1);
  if (!property.words.empty() && !std::ranges::contains(draft.key, index))
    yaml += fmt::format(
        "        quality:\n          - metric: invalidValues\n            arguments: {{validValues: {}}}\n   "
        "         mustBe: 0\n",
        list(property.words));
  return yaml;
}

// A pipeline reads ${...} from the environment.
std::string setting(const std::string& yaml) { return replace_all(yaml, "${", "$${"); }

std::string merging_yaml(const Draft& draft) {
  if (!draft.other_source.empty())
    return draft.merge.replace == Replace::table
               ? "    replace: table # it has no key, so each run reads all of it\n"
               : "";
  if (draft.key.empty())
    return "    # The samples show no key, so a changed file replaces the rows that it brought. If you know "
           "one:\n"
           "    # key: [id]\n";
  if (draft.merge.on_change == OnChange::conflict)
    return "    # A known key with other content is a conflict. If the newer row should win:\n"
           "    # on_change: update\n";
  return std::string("    on_change: update # the newer row wins\n") +
         (draft.merge.replace == Replace::table
              ? "    replace: table # each file is the whole table, and what it lacks is deleted\n"
              : "");
}

std::string table_yaml(const Draft& draft) {
  std::string yaml = fmt::format("  {}:\n    contract: {}\n    source:\n{}", scalar(draft.samples.table),
                                 scalar(draft.contract_file()),
                                 draft.other_source.empty() ? draft.samples.location : draft.other_source);
  for (const auto& [key, values] : draft.source)
    yaml += fmt::format(
        "      {}: {}\n", key,
        setting(key == "null_values" || key == "currency" ? list(values) : scalar(values.back())));
  std::string aliases;
  for (const Draft::Property& property : draft.properties)
    if (!property.originals.empty())
      aliases +=
          fmt::format("        {}: {}\n", scalar(property.column.name), setting(list(property.originals)));
  if (!aliases.empty()) yaml += "      columns: # what the files call them\n" + aliases;
  std::string derived;
  std::vector<std::string> personal;
  for (const Draft::Property& property : draft.properties) {
    if (!property.derived.empty())
      derived += fmt::format("      {}: {}\n", scalar(property.column.name), scalar(property.derived));
    if (property.seems_personal) personal.push_back(property.column.name);
  }
  if (!derived.empty()) yaml += "    derive:\n" + derived;
  if (!personal.empty())
    yaml += fmt::format(
        "    # These look personal. To store only their hashes:\n    # protect: {{secret: "
        "\"${{ELEK_SECRET}}\", hash: {}}}\n",
        list(personal));
  yaml += merging_yaml(draft);

  if (!draft.other_source.empty()) return yaml;

  std::optional<Column> event;
  for (const Draft::Property& property : draft.properties) {
    const Kind kind = property.column.type.kind;

    if (!event && property.required && (kind == Kind::date || kind == Kind::timestamp))
      event = property.column;
  }
  // Without dated files, every row of an old sample would count as late, as would old rows that change.
  if (event)
    yaml += fmt::format(
        "    # Periods of event time, by which late rows are counted and reports are built.\n    {}window: "
        "{{column: {}, every: {}}}\n",
        draft.samples.dated() && draft.merge.on_change == OnChange::conflict ? "" : "# ",
        setting(scalar(event->name)),
        RE2::PartialMatch(draft.samples.files.front(), R"(\d{4}-\d\d([^-\d]|$))") ? "month" : "day");
  return yaml;
}
}  // namespace

std::string yaml_text(const std::string& text) { return scalar(text); }

std::string yaml_setting(const std::string& text) { return setting(scalar(text)); }

std::string contract_yaml(const Draft& draft) {
  std::string yaml = fmt::format(
      "# Drafted from {1}. Review it.\n"
      "apiVersion: v3.1.0\nkind: DataContract\nid: {0}\nversion: 0.1.0\nstatus: draft\nschema:\n  - name: "
      "{0}\n    properties:\n",
      scalar(draft.samples.table),
      draft.origin.empty() ? "samples, so it says what they have, not what their sender promises"
                           : draft.origin);
  for (std::size_t index = 0; index < draft.properties.size(); ++index) yaml += property_yaml(draft, index);
  return yaml;
}

std::string pipeline_yaml(const std::vector<Draft>& drafts, const std::string& store) {
  std::string yaml = fmt::format(
      "# Where rows come from, and where they go. Paths are relative to this file.\nstore: {}\n\ntables:\n",
      setting(scalar(store)));
  for (const Draft& draft : drafts) yaml += table_yaml(draft);
  return yaml;
}

}  // namespace elek
