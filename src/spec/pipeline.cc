#include "spec/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "spec/parents.h"
#include "types/expr/parser.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

MergePolicy read_merge_policy(const Setting& table, const TableContract& contract, UsualPolicy usual) {
  MergePolicy policy = usual(table.at("source"), !contract.key.empty());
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

BreakerSettings read_breaker(const Setting& setting, const TableContract& contract) {
  setting.allow_only({"max_rejected", "max_deleted", "min_rows", "scale", "allow"});
  BreakerSettings breaker;
  if (const Setting* share = setting.find("max_rejected")) breaker.max_rejected = share->share();
  if (const Setting* share = setting.find("max_deleted")) breaker.max_deleted = share->share();
  if (const Setting* rows = setting.find("min_rows")) breaker.min_rows = rows->count();
  if (const Setting* signs = setting.find("allow"))
    for (const Setting& sign : signs->items())
      breaker.allowed.insert(static_cast<Sign>(sign.index_in(sign_names)));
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

std::vector<RowRule> read_rules(const Setting& list, const TableSettings& table) {
  const std::vector<Column> columns = table.input.sent.columns();
  std::optional<Window> window = table.subject.window;
  if (window) window->column = table.input.protection.in_contract(window->column);
  std::vector<RowRule> rules;
  for (const Setting& entry : list.items()) {
    entry.allow_only({"name", "assert"});
    const Setting& name = entry.at("name");
    if (std::ranges::contains(rules, name.text(), &RowRule::name))
      name.fail("there are two rules named " + in_quotes(name.text()));
    const Setting& condition = entry.at("assert");
    rules.push_back({name.text(), std::string(trim(condition.spelling())),
                     parse_condition(condition, {columns, window})});
  }
  return rules;
}

std::vector<std::string_view> readable_names(const Pipeline& pipeline) {
  std::vector<std::string_view> names;
  for (const TableSettings& table : pipeline.tables) {
    names.emplace_back(table.subject.name);
    if (table.history) names.emplace_back(table.history->name);
  }
  for (const ModelDefinition& model : pipeline.models) names.emplace_back(model.name);
  return names;
}

void read_people(const Setting& document, Pipeline& pipeline) {
  if (const Setting* roles = document.find("roles")) {
    roles->allow_only({"commander", "producer", "platform"});
    for (const Setting& role : roles->entries())
      pipeline.roles[role.name()] = fmt::format("{}", fmt::join(role.texts(), ", "));
  }
  const Setting* consumers = document.find("consumers");
  if (consumers == nullptr) return;
  const std::vector<std::string_view> readable = readable_names(pipeline);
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

Sequence read_sequence(const Setting& setting, const TableSettings& table) {
  setting.allow_only({"column", "by", "grace"});
  const TableContract& contract = table.input.contract;
  Sequence sequence{contract.column_named(setting.at("column"))};
  if (contract.fields[sequence.column].column.type.kind != Kind::integer)
    setting.at("column").expected("an integer column");
  if (const Setting* by = setting.find("by")) sequence.by = contract.columns_named(*by);
  if (table.subject.window) sequence.grace = table.subject.window->grace;
  if (const Setting* grace = setting.find("grace")) sequence.grace = grace->duration();
  return sequence;
}

Pace read_pace(const Setting& setting) {
  setting.allow_only({"commit_every", "commit_rows", "publish_every", "poll_every"});
  Pace pace;
  if (const Setting* every = setting.find("commit_every")) pace.commit_every = every->duration();
  if (const Setting* every = setting.find("publish_every")) pace.publish_every = every->duration();
  if (const Setting* every = setting.find("poll_every")) pace.poll_every = every->duration();
  if (const Setting* rows = setting.find("commit_rows")) {
    if (rows->count() < 1) rows->expected("at least 1");
    pace.commit_rows = static_cast<std::size_t>(rows->count());
  }
  return pace;
}

ValidatorSettings read_validator(const Setting& setting) {
  ValidatorSettings settings{Endpoint::read(setting, {"retries", "rows_per_request"})};
  if (setting.shape() != Setting::Shape::map) return settings;
  if (const Setting* retries = setting.find("retries")) settings.retries = retries->count();
  if (const Setting* rows = setting.find("rows_per_request"))
    settings.rows_per_request = static_cast<std::size_t>(std::max<std::int64_t>(rows->count(), 1));
  return settings;
}

Subject read_history(const Setting& setting, const TableSettings& table) {
  if (table.input.contract.key.empty())
    setting.fail("without a key, no row is a version of another",
                 "mark a primaryKey in the contract, or set key");
  if (table.merge.on_change != OnChange::update && table.merge.replace == Replace::none)
    setting.fail("rows never change here, so they have no history", "add on_change: update, or replace");
  Subject history{table.subject.name + "_history", table.subject.target + "_history", table.subject.columns};
  for (const char* name : {"valid_from", "valid_to"}) {
    if (std::ranges::any_of(history.columns,
                            [&](const Column& column) { return equal_ignoring_case(column.name, name); }))
      setting.fail(fmt::format("the history needs the name {} for a column of its own", name),
                   "give the contract's column another physicalName");
    history.columns.push_back({name, {Kind::timestamp}});
  }
  return history;
}

void verify_names(const Setting& tables, const Pipeline& pipeline) {
  const std::vector<Subject> all = pipeline.subjects();
  for (const TableSettings& table : pipeline.tables) {
    const auto clashes = [&](const Subject& other) {
      return equal_ignoring_case(other.name, table.history->name) ||
             equal_ignoring_case(other.target, table.history->target);
    };
    if (table.history && std::ranges::count_if(all, clashes) > 1)
      tables.at(table.subject.name)
          .at("history")
          .fail("another table has the name " + in_quotes(table.history->name));
  }
}

void allow_table_keys(const Setting& table) {
  table.allow_only({"contract", "source",   "into",     "adopt",   "key",       "ignore",   "on_change",
                    "version",  "replace",  "window",   "rules",   "validator", "on_error", "breaker",
                    "checks",   "sequence", "undo_for", "history", "derive",    "protect"});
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

MergePolicy policy_of_files(const Setting& /*source*/, bool has_key) {
  return {.replace = has_key ? Replace::none : Replace::file};
}

TableSettings read_table(const Setting& table, const Contract& document, std::vector<std::string>& warnings,
                         UsualPolicy usual) {
  allow_table_keys(table);
  const Setting& source = table.at("source");
  for (const Error& fault : document.faults) warnings.push_back(fault.describe());
  TableSettings settings{
      .place = table.place(),
      .input = read_input(document.table(table.name(), table.at("contract").place()), source, table)};
  const TableContract& contract = settings.input.contract;
  settings.subject = {table.name(), read_target(table), contract.columns()};
  settings.merge = read_merge_policy(table, contract, usual);
  if (const Protection& protection = settings.input.protection;
      settings.merge.version && protection.hashes(protection.in_contract(*settings.merge.version)))
    table.at("version").fail("hashes have no order, so a hashed column is no version");
  settings.input.spelling.tombstones_delete = settings.merge.on_change == OnChange::update;
  if (const Setting* adopt = table.find("adopt")) settings.adopt = adopt->flag();
  if (const Setting* window = table.find("window")) settings.subject.window = read_window(*window, contract);
  if (const Setting* sequence = table.find("sequence"))
    settings.sequence = read_sequence(*sequence, settings);
  if (const Setting* rules = table.find("rules")) settings.input.rules = read_rules(*rules, settings);
  if (const Setting* on_error = table.find("on_error"))
    settings.on_error = on_error->choice<OnError>(
        {{"breaker", OnError::breaker}, {"quarantine", OnError::quarantine}, {"halt", OnError::halt}});
  if (const Setting* breaker = table.find("breaker")) settings.breaker = read_breaker(*breaker, contract);
  settings.replace_is_given = table.find("replace") != nullptr;
  if (const Setting* validator = table.find("validator")) settings.validator = read_validator(*validator);
  if (const Setting* time = table.find("undo_for")) settings.undo_for = time->duration();
  if (const Setting* history = table.find("history"); history != nullptr && history->flag())
    settings.history = read_history(*history, settings);
  settings.team = document.team;
  if (const Setting* checks = table.find("checks")) settings.checks = *checks;
  return settings;
}

std::string Pipeline::name() const {
  return fs::absolute(folder / "x").lexically_normal().parent_path().filename();
}

std::vector<Subject> Pipeline::subjects() const {
  std::vector<Subject> all;
  for (const TableSettings& table : tables) {
    all.push_back(table.subject);
    if (table.history) all.push_back(*table.history);
  }
  return all;
}

const TableSettings& Pipeline::table(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const TableSettings& known : tables) {
    if (equal_ignoring_case(known.subject.name, name)) return known;
    names.emplace_back(known.subject.name);
  }
  throw Error(ErrorKind::usage, "the pipeline has no table " + in_quotes(name), {}, suggest(name, names));
}

NotifySettings read_notify(const Setting& document, bool only_alerts) {
  NotifySettings settings;
  const Setting* notify = document.find("notify");
  if (notify == nullptr) return settings;
  const auto is_given = [](const Setting* address) {
    return address != nullptr && !trim(address->text()).empty();
  };
  const bool is_map = notify->shape() == Setting::Shape::map;
  if (is_map && only_alerts) {
    Setting plain(Setting::Shape::map, notify->place());
    for (const char* key : {"url", "token", "token_env"})
      if (const Setting* entry = notify->find(key)) plain.add(key, entry->place(), *entry);
    if (is_given(plain.find("url"))) settings.alerts = Endpoint::read(plain);
    return settings;
  }
  if (is_map) notify->allow_only({"url", "timeout", "token", "token_env", "heartbeat"});
  if (is_given(is_map ? notify->find("url") : notify))
    settings.alerts = Endpoint::read(*notify, {"heartbeat"});
  if (is_map && is_given(notify->find("heartbeat")))
    settings.heartbeat = Endpoint::read(notify->at("heartbeat"));
  return settings;
}

StoreSettings read_store(const Setting& document, const fs::path& folder, const std::string& store) {
  StoreSettings settings{store};
  if (store.empty()) {
    const std::string& location = document.at("store").text();
    if (location.empty()) document.at("store").expected("a file name such as shop.db");
    settings.location = location.contains("://") ? location : (folder / location).string();
  }
  if (const Setting* timeout = document.find("lock_timeout")) settings.lock_timeout = timeout->duration();
  return settings;
}

Pipeline read_pipeline(const Setting& document, const fs::path& folder, const std::string& store,
                       UsualPolicy usual, const ContractReader& contract_at) {
  document.allow_only({"store", "lock_timeout", "tables", "models", "consumers", "roles", "notify", "follow",
                       "lineage", "retention", "exports"});
  Pipeline pipeline{
      .store = read_store(document, folder, store), .notify = read_notify(document), .folder = folder};
  if (const Setting* time = document.find("retention")) pipeline.retention = time->duration();
  if (const Setting* pace = document.find("follow")) pipeline.pace = read_pace(*pace);
  for (const Setting& table : document.at("tables").entries()) {
    allow_table_keys(table);  // before a misspelt "contract" is taken for a missing one
    TableSettings settings =
        read_table(table, contract_at(folder / table.at("contract").text()), pipeline.warnings, usual);
    for (const TableSettings& other : pipeline.tables)
      if (equal_ignoring_case(other.subject.target, settings.subject.target))
        table.fail_at_name(fmt::format("{} is loaded into the same table", other.subject.name),
                           "give each its own");
    pipeline.tables.push_back(std::move(settings));
  }
  if (pipeline.tables.empty()) document.at("tables").fail("the pipeline has no tables");
  verify_names(document.at("tables"), pipeline);
  link_parents(pipeline.tables);
  if (const Setting* models = document.find("models")) {
    for (const Setting& model : models->entries()) pipeline.models.push_back({read_target(model), model});
  }
  read_people(document, pipeline);
  if (const Setting* exports = document.find("exports"))
    pipeline.exports = read_exports(*exports, folder, readable_names(pipeline));
  for (TableSettings& table : pipeline.tables)
    for (const ExportSettings& each : pipeline.exports)
      table.is_exported = table.is_exported || std::ranges::contains(each.subjects, table.subject.name);
  if (const Setting* lineage = document.find("lineage"))
    pipeline.lineage = read_lineage(*lineage, pipeline.name());
  for (const TableSettings& table : pipeline.tables) {
    pipeline.store.subjects.push_back(table.subject.target);
    pipeline.store.is_private |= table.input.masking.is_private;
  }
  for (const ModelDefinition& model : pipeline.models) pipeline.store.subjects.push_back(model.name);
  return pipeline;
}

Setting read_pipeline_document(const fs::path& path) {
  if (std::error_code code; !fs::exists(path, code))
    throw Error(ErrorKind::usage, "there is no such pipeline file", {path.string()},
                "draft one with elek init FILE..., or name one with -f");
  return read_yaml(path);
}

}  // namespace elek
