#include "publish/model_audit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batch/gate/fingerprint.h"
#include "publish/model_builder.h"
#include "publish/temporary_models.h"

namespace elek {
namespace {

constexpr const char* computed_name = "_elek_computed";

// A sum of doubles depends on the order of its terms, so their last digits do not count.
bool differ_beyond_rounding(Transaction& transaction, const Subject& subject, const std::string& table,
                            const std::string& computed) {
  std::vector<std::string> exact;
  std::string reals;
  std::string differs = "sum(_elek_side) <> 0";
  for (const Column& column : subject.columns) {
    const std::string name = quote_name(column.name);
    if (column.type.kind != Kind::real) {
      exact.push_back(fmt::format("CAST({} AS TEXT)", name));
    } else {
      exact.push_back(name + " IS NULL");
      reals += (reals.empty() ? "ORDER BY " : ", ") + name;
      differs += fmt::format(" OR abs(sum(_elek_side * {0})) > 1e-9 * (1 + sum(abs({0})))", name);
    }
  }
  // Rows that are alike in all other columns are paired by their order.
  const auto numbered = [&](const std::string& rows, int side) {
    return fmt::format(
        "SELECT *, {} AS _elek_side, row_number() OVER (PARTITION BY {} {}) AS _elek_pair FROM {}", side,
        fmt::join(exact, ", "), reals, rows);
  };
  return transaction.integer(
             fmt::format("SELECT 1 FROM ({} UNION ALL {}) AS q GROUP BY {}, _elek_pair HAVING {} LIMIT 1",
                         numbered(table, 1), numbered(computed, -1), fmt::join(exact, ", "), differs)) != 0;
}

bool has_columns(Transaction& transaction, const Subject& subject) {
  const TableShape shape = transaction.describe(subject.target);
  return shape.columns.size() == subject.columns.size() &&
         std::ranges::all_of(subject.columns,
                             [&](const Column& column) { return shape.find(column.name) != nullptr; });
}

// Each returns the subject if the model is up to date, and sets whether it differs.
std::optional<Subject> compare_query(Transaction& transaction, const ModelDefinition& model,
                                     const Catalog& catalog, bool& differs) {
  const ledger::Fingerprint left = ledger::read_subject(transaction, model.name).fingerprint;
  if (left == ledger::Fingerprint{}) return std::nullopt;
  Subject subject = materialize_query(transaction, model, catalog, computed_name, true);
  transaction.execute("DROP TABLE " + transaction.dialect().temporary(computed_name));
  for (Column& column : subject.columns) {
    const std::optional<Type> type = ModelGate(transaction, model.name).type_of(column.name);
    if (!type) return std::nullopt;
    column.type = *type;
    column.untyped = false;
  }
  differs = !transaction.has_table(model.name) ||
            digest_rows(transaction, transaction.dialect().table(model.name)) != left;
  return subject;
}

std::optional<Subject> compare_steps(Transaction& transaction, const ModelDefinition& model,
                                     const Catalog& catalog, bool& differs) {
  const Plan plan = compile(model, catalog, transaction.dialect());
  const ledger::Reader place = place_of_model(transaction, model, catalog, plan);
  for (std::size_t input = 0; input < model.inputs.size(); ++input)
    if (!place.changes(input).empty()) return std::nullopt;
  for (const Column& column : plan.subject.columns)
    if (ModelGate(transaction, model.name).type_of(column.name) != column.type) return std::nullopt;
  differs = !has_columns(transaction, plan.subject);
  if (differs) return plan.subject;
  const std::string table = transaction.dialect().table(model.name);
  const std::string computed = transaction.dialect().temporary(computed_name);
  transaction.execute(fmt::format("CREATE TEMP TABLE {} ({})", computed_name,
                                  transaction.column_definitions(plan.subject.columns)));
  transaction.insert_counted(computed, plan.query);
  differs = digest_rows(transaction, table) != digest_rows(transaction, computed) &&
            differ_beyond_rounding(transaction, plan.subject, table, computed);
  transaction.execute("DROP TABLE " + computed);
  return plan.subject;
}

}  // namespace

Audited audit_model(Transaction& transaction, const ModelDefinition& model, Catalog& catalog) {
  bool differs = false;
  std::optional<Subject> subject;
  if (std::ranges::all_of(model.inputs,
                          [&](const std::string& input) { return catalog.contains(to_lower(input)); }))
    subject =
        (model.query() != nullptr ? compare_query : compare_steps)(transaction, model, catalog, differs);
  if (!subject) return {model.name, Audited::Part::model, "", Audited::State::behind};
  if (!differs) catalog[to_lower(model.name)] = *subject;
  return {model.name, Audited::Part::model, differs ? "its rows are not what its inputs give" : ""};
}

}  // namespace elek
