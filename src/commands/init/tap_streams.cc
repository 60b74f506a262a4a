#include "commands/init/tap_streams.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include <set>
#include "base/text.h"
#include "commands/init/catalogue.h"
#include "feeds/database/client.h"
#include "feeds/tap/catalog.h"

namespace elek {
namespace {

using Schema = nlohmann::ordered_json;

// What a JSON Schema allows, besides null.
struct Allowed {
  std::set<std::string> types;
  std::string format;
  double step = 0;

  void add(const Schema& schema) {
    if (!schema.is_object()) return;
    for (const Schema& type : tap::member(schema, "type"))
      if (type.is_string() && type != "null") types.insert(type.get<std::string>());
    if (tap::member(schema, "format").is_string()) format = schema["format"];
    if (tap::member(schema, "multipleOf").is_number()) step = schema["multipleOf"];
    for (const char* choice : {"anyOf", "oneOf"})
      for (const Schema& part : tap::member(schema, choice)) add(part);
  }
  [[nodiscard]] bool is(const char* type) const { return types == std::set<std::string>{type}; }
};

void draft_type(Draft::Property& property, const Schema& schema) {
  Allowed allowed;
  allowed.add(schema);
  if (allowed.types.contains("number")) allowed.types.erase("integer");
  Type& type = property.column.type = {Kind::text};
  if (allowed.is("integer")) type = {Kind::integer};
  if (allowed.is("boolean")) type = {Kind::boolean};
  if (allowed.is("object") || allowed.is("array")) type = {Kind::json};
  if (allowed.is("string") && allowed.format == "date-time") type = {Kind::timestamp};
  if (allowed.is("string") && allowed.format == "date") type = {Kind::date};
  property.is_array = allowed.is("array");
  if (allowed.is("number") && allowed.step > 1e-10) {
    type = database::decimal_type(38,
                                  std::max(0, static_cast<int>(std::ceil(-std::log10(allowed.step) - 1e-9))));
  } else if (allowed.format == "singer.decimal" || (allowed.is("number") && allowed.step > 0)) {
    type = database::decimal_type(0, 0);
    property.remark = "the tap sets no digits, so these are a guess";
  } else if (allowed.is("number")) {
    type = {Kind::real};
    property.remark = "for money, add a physicalType such as decimal(18,2)";
  }
}

void draft_stream(Draft& draft, const tap::Stream& stream, const Schema& schema) {
  const Schema& properties = tap::member(schema, "properties");
  for (const std::string& name : stream.columns) draft.samples.columns.push_back({.originals = {name}});
  name_columns(draft.samples.columns);
  for (const auto [name, named] : std::views::zip(stream.columns, draft.samples.columns)) {
    Draft::Property& property = draft.properties.emplace_back(Column{named.name}, named.originals,
                                                              std::ranges::contains(stream.key, name));
    draft_type(property, properties[name]);
  }
  for (const std::string& name : stream.key)
    if (const auto place = std::ranges::find(stream.columns, name); place != stream.columns.end())
      draft.key.push_back(static_cast<std::size_t>(place - stream.columns.begin()));
  if (draft.key.empty()) draft.merge.replace = Replace::table;
}

}  // namespace

std::vector<Draft> draft_from_tap(const InitJob& job, Session& session) {
  std::error_code ignored;
  std::vector<std::string> command{job.tap};
  if (!std::filesystem::exists(job.tap, ignored)) {
    const auto words = split(trim(job.tap), ' ');
    command.assign(words.begin(), words.end());
    std::erase(command, "");
  }
  tap::Program program{.command = command};
  if (!job.config.empty()) program.read_config({Setting::Shape::scalar, {"--config"}, job.config});
  const std::optional<tap::Catalog> catalog = tap::discover(program);
  if (!catalog)
    throw Error(ErrorKind::usage, "the tap does not list its streams with --discover", {program.name()},
                "write a contract by hand, as elek can still run the tap");

  const auto from_pipeline = [&](const std::string& word) {
    const bool is_path = !word.starts_with('/') && std::filesystem::is_regular_file(word, ignored);
    if (!is_path || !job.pipeline.has_parent_path()) return yaml_setting(word);
    return yaml_setting(std::filesystem::absolute(word).lexically_normal().lexically_relative(
        absolute(job.pipeline.parent_path()).lexically_normal()));
  };
  std::ranges::transform(command, command.begin(), from_pipeline);
  std::vector<std::string> wanted;
  for (const std::string& names : job.tables)
    for (const std::string_view name : split(names, ',')) wanted.emplace_back(name);
  std::vector<Draft> drafts;
  for (const std::string& name : wanted.empty() ? catalog->names() : wanted) {
    const Schema& entry = catalog->entry_of(name, {program.name()});
    const tap::Stream stream = tap::describe_stream(entry);
    if (stream.columns.empty()) {
      session.report.warn(fmt::format("left out {}, whose schema has no properties", name));
      continue;
    }
    Draft draft{.samples = {.table = free_table_name(name, drafts), .pattern = name}};
    draft_stream(draft, stream, tap::member(entry, "schema"));
    draft.origin = "the tap's schema";
    draft.other_source =
        fmt::format("      tap: # elek runs this program\n        command: [{}]\n{}        stream: {}\n",
                    fmt::join(command, ", "),
                    job.config.empty() ? "" : fmt::format("        config: {}\n", from_pipeline(job.config)),
                    yaml_setting(name));
    drafts.push_back(std::move(draft));
  }
  if (drafts.empty())
    throw Error(ErrorKind::usage, "the tap has no streams", {program.name()}, "check its config");
  return drafts;
}

}  // namespace elek
