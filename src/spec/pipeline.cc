#include "spec/pipeline.h"

#include <fmt/format.h>

#include <algorithm>

#include <fmt/ranges.h>
#include "base/append.h"
#include "base/text.h"
#include "base/unicode.h"
#include "spec/parents.h"
#include "spec/senders.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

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

void verify_names(const Pipeline& pipeline) {
  const std::vector<Subject> all = pipeline.subjects();
  for (const TableSettings& table : pipeline.tables) {
    const auto clashes = [&](const Subject& other) {
      return equal_ignoring_case(other.name, table.history->name) ||
             equal_ignoring_case(other.target, table.history->target);
    };
    if (table.history && std::ranges::count_if(all, clashes) > 1)
      table.entry->at("history").fail("another table has the name " + in_quotes(table.history->name));
  }
}

}  // namespace

std::string Pipeline::name() const {
  return fs::absolute(folder / "x").lexically_normal().parent_path().filename();
}

std::vector<const TableSettings*> Pipeline::senders() const {
  std::vector<const TableSettings*> all;
  for (const TableSettings& table : tables) append_all(all, senders_of(table));
  return all;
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
  const bool is_a_model = std::ranges::contains(models, name, &ModelDefinition::name);
  throw Error(
      ErrorKind::usage, "the pipeline has no table " + in_quotes(name), {},
      is_a_model ? "that is a model; name a table that it reads, or see elek trace" : suggest(name, names));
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
  try {
    const std::string& location = document.at("store").text();
    if (location.empty()) document.at("store").expected("a file name such as shop.db");
    (store.empty() ? settings.location : settings.overridden) =
        location.contains("://") ? location : (folder / location).string();
  } catch (const Error&) {
    if (store.empty()) throw;
  }
  if (const Setting* timeout = document.find("lock_timeout")) settings.lock_timeout = timeout->duration();
  return settings;
}

Pipeline read_pipeline(const Setting& document, const fs::path& folder, const std::string& store,
                       const SourceRules& rules, const ContractReader& contract_at) {
  document.allow_only({"store", "lock_timeout", "tables", "models", "consumers", "roles", "notify", "follow",
                       "lineage", "retention", "exports", "defaults", "databases"});
  Pipeline pipeline{
      .store = read_store(document, folder, store), .notify = read_notify(document), .folder = folder};
  if (const Setting* time = document.find("retention")) pipeline.retention = time->duration();
  if (const Setting* pace = document.find("follow")) pipeline.pace = read_pace(*pace);
  if (const Setting* databases = document.find("databases"))
    for (const Setting& database : databases->entries()) pipeline.databases.push_back(database.name());
  const bool has_databases = !pipeline.databases.empty();
  for (const Setting& table : has_databases&& document.find("tables") == nullptr
                                  ? std::span<const Setting>()
                                  : document.at("tables").entries()) {
    TableSettings settings = read_senders(
        table, document.find("defaults"), rules,
        [&](const Setting& contract) { return contract_at(folder / contract.text()); }, pipeline.warnings);
    for (const TableSettings& other : pipeline.tables)
      if (equal_ignoring_case(other.subject.target, settings.subject.target))
        table.fail_at_name(fmt::format("{} is loaded into the same table", other.subject.name),
                           "give each its own");
    pipeline.tables.push_back(std::move(settings));
  }
  if (pipeline.tables.empty() && !has_databases) document.at("tables").fail("the pipeline has no tables");
  verify_names(pipeline);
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
  for (TableSettings& table : pipeline.tables) {
    share_with_senders(table);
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
