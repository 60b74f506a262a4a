#include "commands/init/sources/tap_streams.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include <set>
#include "base/text.h"
#include "commands/init/draft/draft_yaml.h"
#include "commands/init/sources/catalogue.h"
#include "feeds/database/client.h"
#include "feeds/tap/catalog.h"

namespace elek {
namespace {

using Schema = nlohmann::ordered_json;

// What a JSON Schema allows.
struct Allowed {
  std::set<std::string> types;    // besides null
  std::set<std::string> formats;  // of each choice that is a string
  double step = 0;
  bool null = false;
  bool anything = false;

  void add(const Schema& schema) {
    const Schema& own = tap::member(schema, "type");
    const Schema& format = tap::member(schema, "format");
    for (const Schema& type : own) {
      null = null || type == "null";
      if (type.is_string() && type != "null") types.insert(type.get<std::string>());
      if (type == "string") formats.insert(format.is_string() ? format.get<std::string>() : "");
    }
    if (tap::member(schema, "multipleOf").is_number()) step = schema["multipleOf"];
    bool has_choices = false;
    for (const char* choice : {"anyOf", "oneOf"}) {
      for (const Schema& part : tap::member(schema, choice)) add(part);
      has_choices = has_choices || !tap::member(schema, choice).empty();
    }
    anything = anything || (own.is_null() && !has_choices);
  }
  [[nodiscard]] bool is(const char* type) const { return !anything && types == std::set<std::string>{type}; }
  [[nodiscard]] bool is_spelt(const char* format) const { return formats == std::set<std::string>{format}; }
};

void draft_type(Draft::Property& property, Allowed allowed) {
  if (allowed.types.contains("number")) allowed.types.erase("integer");
  Type& type = property.column.type = {Kind::text};
  if (allowed.anything || allowed.types.contains("object") || allowed.types.contains("array")) {
    type = {Kind::json};
    property.nesting = allowed.is("array")    ? Nesting::array
                       : allowed.is("object") ? Nesting::object
                                              : Nesting::none;
    return;
  }
  if (allowed.is("integer")) type = {Kind::integer};
  if (allowed.is("boolean")) type = {Kind::boolean};
  if (allowed.is("string") && allowed.is_spelt("date-time")) type = {Kind::timestamp};
  if (allowed.is("string") && allowed.is_spelt("date")) type = {Kind::date};
  if (allowed.is("number") && allowed.step > 1e-10) {
    type = database::decimal_type(38,
                                  std::max(0, static_cast<int>(std::ceil(-std::log10(allowed.step) - 1e-9))));
  } else if (allowed.is_spelt("singer.decimal") || (allowed.is("number") && allowed.step > 0)) {
    type = database::decimal_type(38, 20);
    property.remark = "the tap sets no digits, so these are a guess";
  } else if (allowed.is("number")) {
    type = {Kind::real};
    property.remark = "for money, add a physicalType such as decimal(18,2)";
  }
}

// Taps often send what their own schema forbids, so all but the types and the key counts as merely seen.
void draft_stream(Draft& draft, const tap::Stream& stream, const Schema& schema) {
  draft.name_properties(stream.columns);
  for (const auto [name, property] : std::views::zip(stream.columns, draft.properties)) {
    const Schema& own = tap::member(schema, "properties")[name];
    Allowed allowed;
    allowed.add(own);
    draft_type(property, allowed);
    if (property.column.type.kind == Kind::json && std::ranges::contains(stream.key, name))
      property = {{property.column.name}, property.originals};
    // A field that is not required may be left out of a record.
    const Schema& required = tap::member(schema, "required");
    property.is_always_filled =
        !allowed.null && !allowed.anything &&
        (draft.is_tight || std::ranges::any_of(required, [&](const Schema& each) { return each == name; }));
    if (!allowed.is("string") || property.column.type.kind != Kind::text) continue;
    for (const Schema& word : tap::member(own, "enum"))
      if (word.is_string()) property.words.push_back(word);
  }
  draft.classify();
  for (const std::string& name : stream.key)
    if (const auto place = std::ranges::find(stream.columns, name); place != stream.columns.end())
      draft.key.push_back(static_cast<std::size_t>(place - stream.columns.begin()));
}

}  // namespace

std::vector<Draft> draft_from_tap(const InitJob& job, const KnownPipeline& known, Session& session) {
  std::error_code ignored;
  std::vector<std::string> command{job.tap};
  if (!std::filesystem::exists(job.tap, ignored)) {
    const auto words = split(trim(job.tap), ' ');
    command.assign(words.begin(), words.end());
    std::erase(command, "");
  }
  tap::Program program{.command = command};
  if (!job.config.empty()) program.config = {{Setting::Shape::scalar, {"--config"}, job.config}, {}, command};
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
  const std::string spelt_command = fmt::format("[{}]", fmt::join(command, ", "));
  std::vector<Draft> drafts;
  bool has_streams = false;
  for (const std::string& name : wanted.empty() ? catalog->names() : wanted) {
    const Schema& entry = catalog->entry_of(name, {program.name()});
    const tap::Stream stream = tap::describe_stream(entry);
    if (stream.columns.empty()) {
      session.report.warn(fmt::format("left out {}, whose schema has no properties", name));
      continue;
    }
    if (const auto table = known.table_of_stream(spelt_command, name)) {
      session.report.warn(fmt::format("left out {}, which {} reads already", name, *table));
      has_streams = true;
      continue;
    }
    Draft draft{.samples = {.table = free_table_name(name, drafts, known), .pattern = name},
                .is_tight = job.is_tight};
    draft_stream(draft, stream, tap::member(entry, "schema"));
    take_given_merging(draft, job.merging);
    if (draft.key.empty() && !draft.states_replace) draft.merge.replace = Replace::table;
    draft.origin = "the tap's schema";
    draft.other_source = fmt::format(
        "      tap: # elek runs this program\n        command: {}\n{}        stream: {}\n", spelt_command,
        job.config.empty() ? "" : fmt::format("        config: {}\n", from_pipeline(job.config)),
        yaml_setting(name));
    drafts.push_back(std::move(draft));
  }
  if (drafts.empty() && !has_streams)
    throw Error(ErrorKind::usage, "the tap has no streams", {program.name()}, "check its config");
  return drafts;
}

}  // namespace elek
