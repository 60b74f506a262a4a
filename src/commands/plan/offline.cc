#include "commands/plan/offline.h"

#include "commands/fit_store.h"
#include "commands/open_pipeline.h"
#include "commands/plan/store_changes.h"

namespace elek {
namespace {

std::string stand_in_for(const std::string& path) {
  if (path.ends_with(".database.url") || path == ".store") return "postgresql://unset/unset";
  if (path.ends_with(".secret")) return "a secret that stands in for the real one";
  const bool is_an_address = std::ranges::any_of(
      std::array{".url", ".notify", ".heartbeat", ".validator", ".lineage", ".catalog", ".registry"},
      [&](const char* key) { return path.ends_with(key); });
  return is_an_address ? "https://unset" : "unset";
}

void leave_out_databases(Setting& document, Report& report) {
  Setting tables(Setting::Shape::map, document.place());
  const Setting* given = document.find("tables");
  for (Setting table : given != nullptr ? given->entries() : std::span<const Setting>()) {
    const bool is_a_copy = has_no_source(table);
    if (is_a_copy && table.find("contract") == nullptr) continue;
    if (is_a_copy)
      table.underlay(parse_yaml("source: {database: {url: unset, table: unset}}", table.place().file));
    tables.add(std::move(table));
  }
  document.set("tables", std::move(tables));
  for (const char* key : {"models", "exports", "consumers"}) document.erase(key);
  report.warn(
      "offline, a table of databases is known only if it has a contract, so models and exports are not "
      "looked at");
}

void drop_queries(Setting& owner) {
  const Setting* checks = owner.find("checks");
  if (checks == nullptr) return;
  Setting others(Setting::Shape::list, checks->place());
  for (const Setting& check : checks->items())
    if (check.find("sql") == nullptr) others.add(check);
  owner.set("checks", std::move(others));
}

// Only the real store knows its own SQL.
Pipeline without_queries(Pipeline pipeline) {
  pipeline.store.location.clear();
  for (TableSettings& table : pipeline.tables) {
    table.pick = Pick::needed;
    std::erase_if(table.input.contract.checks, [](const TableCheck& check) {
      return std::holds_alternative<TableCheck::Query>(check.measure);
    });
    if (!table.entry || !table.checks) continue;
    drop_queries(*table.entry);
    table.checks = table.entry->at("checks");
  }
  if (!pipeline.tables.empty()) pipeline.tables[0].pick = Pick::yes;
  for (ModelDefinition& model : pipeline.models) {
    if (model.query() != nullptr) model.pick = Pick::no;
    drop_queries(model.setting);
  }
  return pipeline;
}

}  // namespace

std::unique_ptr<Store> store_for(const Pipeline& pipeline, const Resources& resources) {
  const Pipeline plain = without_queries(pipeline);
  auto store = open_store(plain.store, StoreAccess::write, resources);
  Report unread;
  Observer silent;
  Session session{resources, silent, unread};
  fit_store(*store, plain, {.last = [](Transaction&) {}}, session);
  return store;
}

Pipeline open_offline(const std::filesystem::path& file, Report& report) {
  Setting document = read_pipeline_document(file);
  if (document.find("databases") != nullptr) leave_out_databases(document, report);
  document.expand_variables();
  document.stand_in_for_variables(stand_in_for);
  return open_pipeline(std::move(document), file.parent_path(), "", contract_files(), {.is_offline = true});
}

std::vector<Forecast> plan_offline(const Pipeline& pipeline, const Pipeline* earlier, Session& session) {
  const auto own = store_for(pipeline, session.resources);
  const auto store = earlier != nullptr ? store_for(*earlier, session.resources) : nullptr;
  const auto transaction = (store ? store : own)->read();
  std::vector<Forecast> forecasts;
  for (const TableSettings& table : pipeline.tables)
    if (table.pick == Pick::yes)
      foresee_store(*transaction, table, StoredRows::any, forecasts.emplace_back(table.name()));
  for (const TableSettings& table :
       earlier != nullptr ? std::span(earlier->tables) : std::span<const TableSettings>())
    if (!std::ranges::contains(pipeline.tables, table.name(), &TableSettings::name))
      forecasts.emplace_back(table.name())
          .add(Action::nothing, "it has left the pipeline, and stays in the store");
  return forecasts;
}

}  // namespace elek
