#include "commands/report/lineage.h"

#include <fmt/format.h>

#include <random>

#include <ranges>
#include "base/interrupt.h"
#include "base/text.h"
#include "base/version.h"
#include "batch/writing/source.h"
#include "commands/report/json.h"
#include "store/store.h"

namespace elek {
namespace {

std::string producer() { return fmt::format("urn:elek:{}", version()); }

Json facet(std::string_view name, std::string_view spec, Json content) {
  content["_producer"] = producer();
  content["_schemaURL"] =
      fmt::format("https://openlineage.io/spec/facets/{0}/{1}.json#/$defs/{1}", spec, name);
  return content;
}

// Of version 7, which starts with the time.
std::string new_run_id() {
  std::random_device chance;
  std::string bytes(16, '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(chance()); });
  for (std::size_t at = 0; at < 6; ++at) bytes[at] = static_cast<char>((now() / 1000) >> (40 - (8 * at)));
  bytes[6] = static_cast<char>(0x70 | (bytes[6] & 0x0f));
  bytes[8] = static_cast<char>(0x80 | (bytes[8] & 0x3f));
  return uuid_text(bytes);
}

Json stored_dataset(const Pipeline& pipeline, const std::string& schema, const std::string& target) {
  const auto [space, database] = public_name(pipeline.store);
  if (space == "file") return {{"namespace", "file://" + database}, {"name", target}};
  return {{"namespace", space},
          {"name", database + (target.contains('.') ? "." : '.' + schema + '.') + target}};
}

Json source_dataset(const TableSettings& table) {
  const Source::About source = table.source->about();
  return {{"namespace", source.space}, {"name", source.name}};
}

void add_assertions(Json& dataset, const Json& assertions) {
  if (assertions.empty()) return;
  dataset["inputFacets"]["dataQualityAssertions"] =
      facet("DataQualityAssertionsDatasetFacet", "1-1-0", {{"assertions", assertions}});
}

// What the rows were found to be as they came. No value of any row leaves elek.
void describe_intake(const TableReport& result, Json& source, Json& table) {
  source["inputFacets"]["dataQualityMetrics"] =
      facet("DataQualityMetricsInputDatasetFacet", "1-0-3",
            {{"rowCount", result.counts.received}, {"columnMetrics", Json::object()}});
  Json assertions{
      {{"assertion", "batches_accepted"}, {"success", result.holds.empty()}, {"severity", "error"}}};
  for (const ReasonCount& reason : result.reasons.sorted()) {
    assertions.push_back({{"assertion", reason.example.rule},
                          {"success", false},
                          {"severity", "warn"},
                          {"expected", "0"},
                          {"actual", std::to_string(reason.rows)}});
    if (!reason.example.column.empty()) assertions.back()["column"] = reason.example.column;
  }
  add_assertions(source, assertions);
  table["outputFacets"]["outputStatistics"] =
      facet("OutputStatisticsOutputDatasetFacet", "1-0-2",
            {{"rowCount", result.counts[Fate::loaded] + result.counts[Fate::updated]}});
  Json& fates = table["outputFacets"]["elek_fates"] = {
      {"_producer", producer()},
      {"_schemaURL", "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/OutputDatasetFacet"}};
  result.counts.for_each(
      [&](std::string_view name, std::int64_t count) { fates[std::string(name)] = count; });
}

// A table or model that was checked was read, and so is an input.
void add_checked(Json& inputs, Json dataset, const std::string& subject, const Report* found) {
  if (found == nullptr) return;
  Json assertions = Json::array();
  for (const CheckResult& check : found->checks) {
    if (check.on != subject || check.outcome == Outcome::skipped) continue;
    assertions.push_back({{"assertion", check.name},
                          {"name", check.window.empty() ? check.name : check.name + " in " + check.window},
                          {"success", check.outcome == Outcome::pass}});
    if (check.outcome != Outcome::pass)
      assertions.back()["severity"] = check.outcome == Outcome::fail ? "error" : "warn";
    if (check.value) assertions.back()["actual"] = fmt::format("{}", *check.value);
  }
  add_assertions(dataset, assertions);
  if (!assertions.empty()) inputs.push_back(std::move(dataset));
}

// `found` is null before the run.
void add_datasets(Json& event, const Pipeline& pipeline, const std::string& schema, const Report* found) {
  Json inputs = Json::array();
  Json outputs = Json::array();
  for (const TableSettings& table : pipeline.tables) {
    if (table.pick != Pick::yes) continue;
    Json stored = stored_dataset(pipeline, schema, table.subject.target);
    add_checked(inputs, stored, table.subject.name, found);
    Json fields = Json::array();
    for (const Column& column : table.subject.columns)
      fields.push_back({{"name", column.name}, {"type", column.type.name()}});
    stored["facets"]["schema"] = facet("SchemaDatasetFacet", "1-1-1", {{"fields", fields}});
    const TableReport* result = nullptr;
    if (found != nullptr)
      if (const auto known = std::ranges::find(found->tables, table.subject.name, &TableReport::name);
          known != found->tables.end())
        result = &*known;
    for (const auto [index, sender] : std::views::enumerate(senders_of(table))) {
      Json source = source_dataset(*sender);
      if (Json unused; result != nullptr && index < std::ssize(result->sources()))
        describe_intake(result->sources()[static_cast<std::size_t>(index)], source, unused);
      inputs.push_back(std::move(source));
    }
    if (Json unused; result != nullptr) describe_intake(*result, unused, stored);
    outputs.push_back(std::move(stored));
  }
  for (const ModelDefinition& model : pipeline.models) {
    if (model.pick == Pick::no) continue;
    add_checked(inputs, stored_dataset(pipeline, schema, model.name), model.name, found);
    if (found == nullptr || std::ranges::any_of(found->models, [&](const ModelReport& built) {
          return built.name == model.name && built.published;
        }))
      outputs.push_back(stored_dataset(pipeline, schema, model.name));
  }
  event["inputs"] = std::move(inputs);
  event["outputs"] = std::move(outputs);
}

}  // namespace

Lineage::Lineage(const Pipeline& pipeline, Report& report) : pipeline_(pipeline), run_id_(new_run_id()) {
  try {
    schema_ = default_schema(pipeline.store);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;  // the run will say what else is wrong
  }
  send("START", nullptr, report);
}

void Lineage::finish(Report& report) const {
  const bool aborted = report.error && report.error->kind() == ErrorKind::interrupted;
  if (aborted) clear_interrupt();
  send(aborted                                                        ? "ABORT"
       : report.gravest_error() != nullptr || report.needs_a_person() ? "FAIL"
                                                                      : "COMPLETE",
       &report, report);
}

void Lineage::send(std::string_view type, const Report* found, Report& report) const {
  const LineageSettings& settings = *pipeline_.lineage;
  Json event{{"eventType", type},
             {"eventTime", utc_text(now())},
             {"producer", producer()},
             {"schemaURL", "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"},
             {"run", {{"runId", run_id_}}},
             {"job", {{"namespace", settings.job_namespace}, {"name", settings.job}}}};
  if (type == "FAIL")
    event["run"]["facets"]["errorMessage"] =
        facet("ErrorMessageRunFacet", "1-0-1",
              {{"message", report.gravest_error() != nullptr ? report.gravest_error()->describe()
                                                             : "the data needs a person; see elek status"},
               {"programmingLanguage", "C++"}});
  std::string trouble;
  try {
    add_datasets(event, pipeline_, schema_, found);
    if (const auto answer = HttpClient(settings.endpoint).post(dump(event)); !answer)
      trouble = answer.error().what;
  } catch (const Error& error) {
    trouble = error.what();
  }
  if (!trouble.empty()) report.warn(fmt::format("the lineage event {} was not sent: {}", type, trouble));
}

}  // namespace elek
