#include "publish/erase_from_models.h"

#include <fmt/format.h>

#include "batch/gate/fingerprint.h"
#include "ledger/publishing/builds.h"
#include "ledger/publishing/changes.h"
#include "publish/model_builder.h"
#include "publish/temporary_models.h"

namespace elek {
namespace {

Catalog catalog_with_models(Store& store, const Pipeline& pipeline) {
  const auto transaction = store.write();
  Catalog catalog = catalog_of_tables(*transaction, pipeline);
  TemporaryModels temporaries(*transaction, pipeline);
  for (const ModelDefinition& model : pipeline.models)
    catalog[to_lower(model.name)] = temporaries.declare(model);
  temporaries.drop();
  return catalog;
}

// Returns how many rows a model that is held back has lost.
std::int64_t rebuild(Transaction& transaction, const ModelDefinition& model, Catalog& catalog) {
  Subject& subject = catalog.at(to_lower(model.name));  // whose types may depend on its values
  ModelReport unused;
  std::vector<CheckResult> ignored;
  if (const auto last = ledger::latest_build(transaction, model.name); last && last->published) {
    subject = ModelBuilder(transaction, model, catalog, unused).build(ignored);
    return 0;
  }
  const Dialect& dialect = transaction.dialect();
  const std::string table = dialect.table(model.name);
  const std::int64_t before = transaction.integer("SELECT count(*) FROM " + table);
  transaction.execute("CREATE TEMP TABLE _elek_published AS SELECT * FROM " + table);
  ModelGate gate(transaction, model.name);
  gate.outdate();
  subject = ModelBuilder(transaction, model, catalog, unused).build(ignored);
  transaction.execute(
      fmt::format("CREATE TEMP TABLE _elek_left AS SELECT * FROM {} INTERSECT SELECT * FROM {}",
                  dialect.temporary("_elek_published"), table));
  transaction.execute("DROP TABLE " + dialect.temporary("_elek_published"));
  const std::int64_t left = gate.replace_all("_elek_left");
  gate.outdate();
  return before - left;
}

// A model has no key, and a type may have no equality in the store, so its rows are compared by their hashes.
std::vector<std::uint64_t> hashes_of_rows(Transaction& transaction, const std::string& model) {
  std::vector<std::uint64_t> hashes;
  if (!transaction.has_table(model)) return hashes;
  for_each_row_hash(transaction, transaction.dialect().table(model),
                    [&](std::uint64_t hash) { hashes.push_back(hash); });
  std::ranges::sort(hashes);
  return hashes;
}

void erase_from_model(Store& store, const ModelDefinition& model, Catalog& catalog, Report& report) {
  try {
    const auto transaction = store.write();
    if (!transaction->has_table(model.name)) return;
    const std::int64_t lost = rebuild(*transaction, model, catalog);
    transaction->commit();
    if (lost != 0)
      report.warn(fmt::format("{} is held back, so it lacks {} until it is published again", model.name,
                              counted(lost, "changed row")));
    return;
  } catch (const StartOver&) {
    report.warn(model.name + " cannot be computed, so it is empty until it can");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input && error.kind() != ErrorKind::usage) throw;
    report.warn(model.name + " cannot be computed, so it is empty until it can");
  }
  const auto transaction = store.write();
  ModelGate(*transaction, model.name).empty();
  transaction->commit();
}

}  // namespace

Catalog erase_from_models(Store& store, const Pipeline& pipeline, const std::set<std::string>& targets,
                          Report& report, std::map<std::string, std::int64_t>* changed_rows) {
  Catalog changed;
  for (const TableSettings& table : pipeline.tables) {
    if (!targets.contains(to_lower(table.subject.target))) continue;
    changed[to_lower(table.subject.name)] = table.subject;
    if (table.history) changed[to_lower(table.history->name)] = *table.history;
  }
  if (pipeline.models.empty()) return changed;
  Catalog catalog = catalog_with_models(store, pipeline);
  for (const ModelDefinition& model : pipeline.models) {
    // A query may read any table.
    if (model.query() == nullptr && std::ranges::none_of(model.inputs, [&](const std::string& input) {
          return changed.contains(to_lower(input));
        }))
      continue;
    std::vector<std::uint64_t> before;
    if (changed_rows != nullptr) before = hashes_of_rows(*store.read(), model.name);
    erase_from_model(store, model, catalog, report);
    if (changed_rows != nullptr) {
      std::vector<std::uint64_t> gone;
      std::ranges::set_difference(before, hashes_of_rows(*store.read(), model.name),
                                  std::back_inserter(gone));
      (*changed_rows)[model.name] = std::ssize(gone);
    }
    changed[to_lower(model.name)] = catalog.at(to_lower(model.name));
  }
  return changed;
}

}  // namespace elek
