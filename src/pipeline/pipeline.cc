#include "pipeline/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "expr/parser.h"
#include "pipeline/parents.h"
#include "pipeline/stream_keys.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

FileSource read_files(const Setting& source, const fs::path& folder) {
  const Setting& files = source.at("files");
  auto pattern = FilePattern::compile(files.text());
  if (!pattern) files.expected("a pattern of file names", pattern.error());
  FileSource settings{.pattern = files.spelling(), .dated = pattern->dated()};
  settings.folder = open_folder(std::move(*pattern), folder);
  if (const Setting* lookback = source.find("lookback")) settings.lookback = lookback->duration();
  if (const Setting* settle = source.find("settle")) settings.settle = settle->duration();
  if (source.find("manifest") != nullptr) settings.manifests.emplace(source, folder);
  return settings;
}

MergePolicy read_merge_policy(const Setting& table, const TableContract& contract) {
  MergePolicy policy{.replace = contract.key.empty() ? Replace::file : Replace::none};
  if (const Setting* on_change = table.find("on_change"))
    policy.on_change =
        on_change->choice<OnChange>({{"conflict", OnChange::conflict}, {"update", OnChange::update}});
  if (const Setting* replace = table.find("replace"))
    policy.replace = replace->choice<Replace>(
        {{"none", Replace::none}, {"file", Replace::file}, {"table", Replace::table}});
  if (const Setting* version = table.find("version")) {
    policy.version = contract.column_named(*version);
    if (policy.on_change != OnChange::update)
      version->fail("a version only decides between updates", "add on_change: update");
  }
  if (policy.on_change == OnChange::update && contract.key.empty())
    table.at("on_change")
        .fail("without a key, no row can be an update of another",
              "mark a primaryKey in the contract, or set key");
  return policy;
}

Breaker read_breaker(const Setting& setting, const TableContract& contract) {
  setting.allow_only({"max_rejected", "max_deleted", "min_rows", "scale"});
  Breaker breaker;
  if (const Setting* share = setting.find("max_rejected")) breaker.max_rejected = share->share();
  if (const Setting* share = setting.find("max_deleted")) breaker.max_deleted = share->share();
  if (const Setting* rows = setting.find("min_rows")) breaker.min_rows = rows->count();
  if (const Setting* scale = setting.find("scale")) {
    breaker.scale = contract.columns_named(*scale);
    for (const std::size_t column : breaker.scale)
      if (!contract.fields[column].column.type.is_numeric())
        scale->fail(contract.fields[column].column.name + " is no number, so it has no scale");
  }
  return breaker;
}

std::string read_target(const Setting& table) {
  const Setting* into = table.find("into");
  std::string target = into != nullptr ? into->text() : table.name();
  constexpr std::array<std::string_view, 11> views{
      "elek_offsets",   "elek_messages", "elek_missing", "elek_steps",  "elek_waivers",   "elek_incidents",
      "elek_decisions", "elek_runs",     "elek_batches", "elek_checks", "elek_quarantine"};
  const std::string lowered = to_lower(target);
  if (target.empty() || lowered.starts_with("_elek_") || lowered.starts_with("sqlite_") ||
      std::ranges::contains(views, lowered))
    table.fail_at_name(in_quotes(target) + " cannot name a table, as elek or the store uses it");
  return target;
}

std::vector<RowRule> read_rules(const Setting& list, const Subject& subject) {
  std::vector<RowRule> rules;
  for (const Setting& entry : list.items()) {
    entry.allow_only({"name", "assert"});
    const Setting& name = entry.at("name");
    if (std::ranges::contains(rules, name.text(), &RowRule::name))
      name.fail("there are two rules named " + in_quotes(name.text()));
    const Setting& condition = entry.at("assert");
    rules.push_back({name.text(), std::string(trim(condition.spelling())),
                     parse_condition(condition, {subject.columns, subject.window})});
  }
  return rules;
}

void read_people(const Setting& document, Pipeline& pipeline) {
  if (const Setting* notify = document.find("notify")) pipeline.notify = Endpoint::read(*notify);
  if (const Setting* roles = document.find("roles")) {
    roles->allow_only({"commander", "producer", "platform"});
    for (const Setting& role : roles->entries())
      pipeline.roles[role.name()] = fmt::format("{}", fmt::join(role.texts(), ", "));
  }
  const Setting* consumers = document.find("consumers");
  if (consumers == nullptr) return;
  std::vector<std::string_view> readable;
  readable.reserve(pipeline.tables.size() + pipeline.models.size());
  for (const TableSettings& table : pipeline.tables) readable.emplace_back(table.subject.name);
  for (const ModelDefinition& model : pipeline.models) readable.emplace_back(model.name);
  for (const Setting& entry : consumers->items()) {
    entry.allow_only({"name", "reads", "contact"});
    Consumer& consumer = pipeline.consumers.emplace_back(entry.at("name").text());
    for (const Setting& read : entry.at("reads").items())
      consumer.reads.emplace_back(readable[read.index_in(readable)]);
    if (const Setting* contact = entry.find("contact")) consumer.contact = contact->spelling();
  }
}

LineageSettings read_lineage(const Setting& setting, std::string job) {
  LineageSettings lineage{.endpoint = Endpoint::read(setting, {"namespace", "job"}), .job = std::move(job)};
  std::string& url = lineage.endpoint.url;
  if (url.find('/', url.find("://") + 3) >= url.size() - 1)
    url += url.ends_with('/') ? "api/v1/lineage" : "/api/v1/lineage";
  if (setting.shape() != Setting::Shape::map) return lineage;
  if (const Setting* name = setting.find("namespace")) lineage.job_namespace = name->text();
  if (const Setting* name = setting.find("job")) lineage.job = name->text();
  return lineage;
}

void allow_table_keys(const Setting& table) {
  table.allow_only({"contract", "source", "into", "adopt", "key", "ignore", "on_change", "version", "replace",
                    "window", "rules", "validator", "on_error", "breaker", "checks", "sequence"});
}

}  // namespace

Window read_window(const Setting& setting, const TableContract& contract) {
  setting.allow_only({"column", "every", "timezone", "grace", "late"});
  Window window{.column = contract.column_named(setting.at("column"))};
  window.kind = contract.fields[window.column].column.type.kind;
  if (window.kind != Kind::date && window.kind != Kind::timestamp)
    setting.at("column").expected("a date or timestamp column");
  if (const Setting* every = setting.find("every")) {
    window.every = every->choice<Period>(
        {{"hour", Period::hour}, {"day", Period::day}, {"week", Period::week}, {"month", Period::month}});
    if (window.every == Period::hour && window.kind == Kind::date) every->fail("a date column has no hours");
  }
  if (const Setting* zone = setting.find("timezone")) window.set_zone(zone->zone());
  if (const Setting* grace = setting.find("grace")) window.grace = grace->duration();
  if (const Setting* late = setting.find("late"))
    window.quarantine_late = late->choice<bool>({{"load", false}, {"quarantine", true}});
  return window;
}

TableSettings read_table(const Setting& table, const Contract& document, const fs::path& folder,
                         std::vector<std::string>& warnings) {
  allow_table_keys(table);
  const Setting& source = table.at("source");
  std::vector<std::string_view> source_keys{"files",  "kafka",    "lookback",
                                            "settle", "manifest", "manifest_counts"};
  source_keys.insert(source_keys.end(), input_keys().begin(), input_keys().end());
  source.allow_only(source_keys);

  for (const Error& fault : document.faults) warnings.push_back(fault.describe());
  TableSettings settings{
      .place = table.place(),
      .input = read_input(document.table(table.name(), table.at("contract").place()), source, table)};
  const TableContract& contract = settings.input.contract;
  settings.subject = {table.name(), read_target(table), contract.columns()};
  settings.merge = read_merge_policy(table, contract);
  settings.input.spelling.tombstones_delete = settings.merge.on_change == OnChange::update;
  if (source.find("kafka") != nullptr) {
    settings.topic = read_topic(table);
    settings.merge.replace = Replace::none;
  } else {
    settings.files = read_files(source, folder);
  }
  if (const Setting* adopt = table.find("adopt")) settings.adopt = adopt->flag();
  if (const Setting* window = table.find("window")) settings.subject.window = read_window(*window, contract);
  if (const Setting* sequence = table.find("sequence"))
    settings.sequence = read_sequence(*sequence, settings);
  if (const Setting* rules = table.find("rules")) settings.input.rules = read_rules(*rules, settings.subject);
  if (const Setting* on_error = table.find("on_error"))
    settings.on_error = on_error->choice<OnError>(
        {{"breaker", OnError::breaker}, {"quarantine", OnError::quarantine}, {"halt", OnError::halt}});
  if (const Setting* breaker = table.find("breaker")) settings.breaker = read_breaker(*breaker, contract);
  if (!settings.breaker.scale.empty() && settings.on_error != OnError::breaker)
    warnings.push_back(table.at("breaker").place().prefix("scale is only enforced under on_error: breaker"));
  if (const Setting* validator = table.find("validator"))
    settings.validator = ValidatorSettings::read(*validator);
  settings.team = document.team;
  if (const Setting* checks = table.find("checks")) settings.checks = read_checks(*checks, settings.subject);
  for (const TableCheck& rule : contract.checks) settings.checks.push_back(make_check(rule));
  return settings;
}

std::string Pipeline::name() const {
  return fs::absolute(folder / "x").lexically_normal().parent_path().filename();
}

const TableSettings& Pipeline::table(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const TableSettings& known : tables) {
    if (equal_ignoring_case(known.subject.name, name)) return known;
    names.emplace_back(known.subject.name);
  }
  throw Error(ErrorKind::usage, "the pipeline has no table " + in_quotes(name), {}, suggest(name, names));
}

Pipeline read_pipeline(Setting document, const fs::path& folder, const std::string& store) {
  document.expand_variables();
  document.allow_only(
      {"store", "lock_timeout", "tables", "models", "consumers", "roles", "notify", "follow", "lineage"});
  Pipeline pipeline{.store = {store}, .folder = folder};
  if (store.empty()) {
    const std::string& location = document.at("store").text();
    if (location.empty()) document.at("store").expected("a file name such as shop.db");
    pipeline.store.location = location.contains("://") ? location : (folder / location).string();
  }
  if (const Setting* timeout = document.find("lock_timeout"))
    pipeline.store.lock_timeout = timeout->duration();
  if (const Setting* pace = document.find("follow")) pipeline.pace = read_pace(*pace);
  for (const Setting& table : document.at("tables").entries()) {
    allow_table_keys(table);  // before a misspelt "contract" is taken for a missing one
    TableSettings settings =
        read_table(table, read_contract(folder / table.at("contract").text()), folder, pipeline.warnings);
    for (const TableSettings& other : pipeline.tables)
      if (equal_ignoring_case(other.subject.target, settings.subject.target))
        table.fail_at_name(fmt::format("{} is loaded into the same table", other.subject.name),
                           "give each its own");
    pipeline.tables.push_back(std::move(settings));
  }
  if (pipeline.tables.empty()) document.at("tables").fail("the pipeline has no tables");
  link_parents(pipeline.tables);
  if (const Setting* models = document.find("models")) {
    std::vector<Subject> tables(pipeline.tables.size());
    std::ranges::transform(pipeline.tables, tables.begin(), &TableSettings::subject);
    pipeline.models = read_models(*models, tables);
    std::ranges::for_each(models->entries(), read_target);
  }
  read_people(document, pipeline);
  if (const Setting* lineage = document.find("lineage"))
    pipeline.lineage = read_lineage(*lineage, pipeline.name());
  for (const TableSettings& table : pipeline.tables) pipeline.store.subjects.push_back(table.subject.target);
  for (const ModelDefinition& model : pipeline.models) pipeline.store.subjects.push_back(model.name);
  return pipeline;
}

Setting read_pipeline_document(const fs::path& path) {
  if (std::error_code code; !fs::exists(path, code))
    throw Error(ErrorKind::usage, "there is no such pipeline file", {path.string()}, "name one with -f");
  return read_yaml(path);
}

Pipeline read_pipeline(const fs::path& path, const std::string& store) {
  return read_pipeline(read_pipeline_document(path), path.parent_path(), store);
}

}  // namespace elek
