#include "commands/init/draft/draft_yaml.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft/meanings.h"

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

std::string type_yaml(const Draft::Property& property) {
  std::vector<std::string> lines;
  for (const auto& [key, value] : type_entries(property.column.type, property.nesting))
    lines.push_back(fmt::format("{}: {}", key, value));
  return fmt::to_string(fmt::join(lines, "\n        "));
}

std::string references(const std::string& table, std::vector<std::string> columns) {
  for (std::string& column : columns) column = fmt::format("{}.{}", table, column);
  return columns.size() == 1 ? scalar(columns[0]) : list(columns);
}

std::string property_yaml(const Draft& draft, std::size_t index) {
  const Draft::Property& property = draft.properties[index];
  std::string yaml =
      fmt::format("      - name: {}{}\n        {}\n", scalar(property.column.name),
                  property.remark.empty() ? "" : " # " + printable(property.remark), type_yaml(property));
  const auto part = std::ranges::find(draft.key, index);
  const bool is_in_key = part != draft.key.end();
  const bool is_required = property.required || is_in_key || (property.is_always_filled && draft.is_tight);
  if (is_required) yaml += "        required: true\n";
  if (is_in_key)
    yaml += fmt::format("        primaryKey: true\n        primaryKeyPosition: {}\n",
                        part - draft.key.begin() + 1);
  if (property.column.is_secret()) yaml += "        classification: pii\n";
  std::string links;
  for (const Draft::Link& link : draft.links)
    if (link.from == std::vector{index})
      links += fmt::format("          - {{type: foreignKey, to: {}}}\n", references(link.parent, link.to));
  if (!links.empty()) yaml += "        relationships:\n" + links;
  std::string rules;
  if (property.is_always_filled && !is_required)
    rules += "          - {metric: nullValues, mustBe: 0, severity: warning}\n";
  if (!property.words.empty() && !is_in_key)
    rules +=
        fmt::format("          - {{metric: invalidValues, arguments: {{validValues: {}}}, mustBe: 0{}}}\n",
                    list(property.words), draft.is_tight ? "" : ", severity: warning");
  return rules.empty() ? yaml : yaml + "        quality:\n" + rules;
}

std::string composite_links_yaml(const Draft& draft) {
  std::string yaml;
  for (const Draft::Link& link : draft.links) {
    if (link.from.size() == 1) continue;
    std::vector<std::string> from;
    from.reserve(link.from.size());
    for (const std::size_t column : link.from) from.push_back(draft.names_of({column}));
    yaml += fmt::format("      - {{type: foreignKey, from: {}, to: {}}}\n",
                        references(draft.samples.table, from), references(link.parent, link.to));
  }
  return yaml.empty() ? yaml : "    relationships:\n" + yaml;
}

// A pipeline reads ${...} from the environment.
std::string setting(const std::string& yaml) { return replace_all(yaml, "${", "$${"); }

std::string null_values_yaml(const NullValues& nulls) {
  if (nulls.if_typed.empty() && nulls.by_column.empty())
    return nulls.everywhere.empty() ? ""
                                    : fmt::format("      null_values: {}\n", setting(list(nulls.everywhere)));
  std::string yaml = "      null_values:\n";
  const auto add = [&](std::string_view key, const std::vector<std::string>& texts, const char* comment) {
    if (!texts.empty()) yaml += fmt::format("        {}: {}{}\n", key, setting(list(texts)), comment);
  };
  add(scalar(std::string(NullValues::all_columns)), nulls.everywhere, "");
  add(NullValues::typed_columns, nulls.if_typed, " # in each column that is not text");
  for (const auto& [column, texts] : nulls.by_column) add(scalar(column), texts, "");
  return yaml;
}

std::string source_yaml(const Draft& draft) {
  std::string yaml = draft.other_source.empty() ? draft.samples.location : draft.other_source;
  for (const auto& [key, values] : draft.source)
    yaml += fmt::format(
        "      {}: {}{}\n", key, setting(key == "currency" ? list(values) : scalar(values.back())),
        key == "leading_zeros" && values.back() == "quarantine" ? " # a number such as 01067 may be a code"
                                                                : "");
  yaml += null_values_yaml(draft.null_values);
  std::string aliases;
  for (const Draft::Property& property : draft.properties)
    if (!property.originals.empty())
      aliases +=
          fmt::format("        {}: {}\n", scalar(property.column.name), setting(list(property.originals)));
  return aliases.empty() ? yaml : yaml + "      columns: # what the sender calls them\n" + aliases;
}

std::string merging_yaml(const Draft& draft) {
  std::string yaml;
  if (draft.merge.on_change == OnChange::update) {
    yaml = "    on_change: update # the newer row wins\n";
  } else if (draft.states_on_change) {
    yaml = "    on_change: conflict\n";
  } else if (draft.other_source.empty() && !draft.key.empty()) {
    yaml =
        "    # A known key with other content is a conflict. If the newer row should win:\n    # on_change: "
        "update\n";
  } else if (draft.other_source.empty() && !draft.states_replace) {
    yaml =
        "    # Without a key, a changed file replaces the rows that it brought. If you know one:\n    # key: "
        "[id]\n";
  }
  if (draft.merge.replace == Replace::table)
    return yaml + "    replace: table # each batch is the whole table, and what it lacks is deleted\n";
  if (!draft.states_replace) return yaml;
  return yaml + fmt::format("    replace: {}\n", draft.merge.replace == Replace::file ? "file" : "none");
}

// Measurements may span many powers of ten, of which a sample shows few. Amounts of money seldom do.
bool has_only_measurements(const Draft& draft) {
  auto floats = std::views::transform(draft.properties, &Draft::Property::column) |
                std::views::filter([](const Column& column) { return column.type.kind == Kind::real; });
  return !draft.is_tight && !floats.empty() &&
         std::ranges::none_of(floats, [](const Column& column) { return meaning::is_money(column.name); });
}

std::string breaker_yaml(const Draft& draft) {
  std::string yaml;
  if (draft.rejected_percent_max != 0)
    yaml += fmt::format("      max_rejected: {}%\n", draft.rejected_percent_max);
  std::vector<std::string> allowed;
  if (draft.samples.lose_columns) allowed.emplace_back("missing_column");
  if (has_only_measurements(draft)) allowed.emplace_back("partial_scale");
  if (!allowed.empty())
    yaml += fmt::format("      allow: {}{}\n", list(allowed),
                        has_only_measurements(draft)
                            ? " # some of its floating-point numbers may lie far from the rest"
                            : "");
  return yaml.empty() ? yaml : "    breaker:\n" + yaml;
}

std::string window_yaml(const Draft& draft) {
  const auto event = std::ranges::find_if(draft.properties, [](const Draft::Property& property) {
    const Kind kind = property.column.type.kind;
    return property.is_always_filled && !property.column.is_secret() &&
           (kind == Kind::date || kind == Kind::timestamp);
  });
  if (event == draft.properties.end() || !draft.other_source.empty()) return "";
  // Without dated files, every row of an old sample would count as late, as would old rows that change.
  return fmt::format(
      "    # Periods of event time, by which late rows are counted and reports are built.\n"
      "    {}window: {{column: {}, every: {}}}\n",
      draft.samples.dated() && draft.merge.on_change == OnChange::conflict ? "" : "# ",
      setting(scalar(event->column.name)),
      RE2::PartialMatch(draft.samples.files.front(), R"(\d{4}-\d\d([^-\d]|$))") ? "month" : "day");
}

}  // namespace

std::string yaml_text(const std::string& text) { return scalar(text); }

std::string yaml_setting(const std::string& text) { return setting(scalar(text)); }

std::vector<std::pair<std::string, std::string>> type_entries(Type type, Nesting nesting) {
  if (type.kind == Kind::decimal) return {{"logicalType", "number"}, {"physicalType", type.name()}};
  if (type.kind != Kind::json) return {{"logicalType", type.kind == Kind::text ? "string" : type.name()}};
  if (nesting == Nesting::array) return {{"logicalType", "array"}};
  if (nesting == Nesting::object) return {{"logicalType", "object"}};
  return {{"physicalType", "any_json"}};
}

std::string contract_yaml(const Draft& draft) {
  std::string properties;
  for (std::size_t index = 0; index < draft.properties.size(); ++index)
    properties += property_yaml(draft, index);
  const bool has_warnings =
      !draft.is_tight && std::ranges::any_of(draft.properties, [](const Draft::Property& property) {
        return (property.is_always_filled && !property.required) || !property.words.empty();
      });
  return fmt::format(
      "# Drafted from {1}. Review it.\n{2}"
      "apiVersion: v3.1.0\nkind: DataContract\nid: {0}\nversion: 0.1.0\nstatus: draft\nschema:\n  - name: "
      "{0}\n"
      "    properties:\n{3}{4}",
      scalar(draft.samples.table), draft.origin.empty() ? "samples" : draft.origin,
      has_warnings ? "# A rule with \"severity: warning\" is only what was seen. Remove those words to "
                     "quarantine rows that break it.\n"
                   : "",
      properties, composite_links_yaml(draft));
}

std::string table_yaml(const Draft& draft) {
  std::string yaml = fmt::format("  {}:\n    contract: {}\n    source:\n{}", scalar(draft.samples.table),
                                 scalar(draft.contract_file()), source_yaml(draft));
  std::string derived;
  std::vector<std::string> personal;
  for (const Draft::Property& property : draft.properties) {
    if (!property.derived.empty())
      derived +=
          fmt::format("      {}: {}\n", scalar(property.column.name), setting(scalar(property.derived)));
    if (property.column.is_secret()) personal.push_back(property.column.name);
  }
  if (!derived.empty()) yaml += "    derive:\n" + derived;
  if (!personal.empty())
    yaml += fmt::format(
        "    # These look personal. To store only their hashes:\n    # protect: {{secret: "
        "\"${{ELEK_SECRET}}\", hash: {}}}\n",
        list(personal));
  return yaml + merging_yaml(draft) + breaker_yaml(draft) + window_yaml(draft);
}

std::string pipeline_yaml(const std::vector<Draft>& drafts, const std::string& store) {
  std::string yaml = fmt::format(
      "# Where rows come from, and where they go. Paths are relative to this file.\nstore: {}\n\ntables:\n",
      setting(scalar(store)));
  for (const Draft& draft : drafts) yaml += table_yaml(draft);
  return yaml;
}

}  // namespace elek
