#include "publish/temporary_models.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "publish/models/plan.h"
#include "types/expr/tokens.h"

namespace elek {

Catalog catalog_of_tables(TablePort& transaction, const Pipeline& pipeline) {
  Catalog catalog;
  for (const TableSettings& table : pipeline.tables) {
    Subject& subject = catalog[to_lower(table.subject.name)] = table.subject;
    if (table.history) catalog[to_lower(table.history->name)] = *table.history;
    const auto reads_it = [&](const ModelDefinition& model) {
      return std::ranges::contains(model.inputs, table.name());
    };
    if (!table.checks && !table.is_exported && std::ranges::none_of(pipeline.models, reads_it)) continue;
    const TableShape shape = transaction.describe(subject.target);
    for (const Column& column : subject.columns)
      if (const TableShape::Column* declared = shape.find(column.name);
          declared != nullptr && declared->is_uuid)
        subject.uuids.push_back(column.name);
  }
  return catalog;
}

Subject materialize_query(Transaction& transaction, const ModelDefinition& model, const Catalog& catalog,
                          const std::string& table, bool empty) {
  std::string sql = model.query()->text();
  if (const auto compiled = transaction.run_guarded(sql, minute, {}); !compiled)
    model.query()->fail(
        fmt::format("the query of the model {} cannot run: {}", model.name, compiled.error()));
  for (const Token& token : tokenize(sql))
    if (token.is(";")) sql.resize(std::min(sql.size(), token.offset));
  Subject subject{
      model.name, model.name,
      transaction.materialize(table, empty ? fmt::format("SELECT * FROM ({}\n) AS q LIMIT 0", sql) : sql)};
  // Nothing tells which column of an input a column of the query came from.
  Secrecy secrecy = Secrecy::none;
  for (const std::string& input : model.inputs)
    for (const Column& column : catalog.at(to_lower(input)).columns)
      secrecy = std::max(secrecy, column.secrecy);
  for (Column& column : subject.columns) {
    column.secrecy = secrecy;
    // Values can mislead: a text may look like a date, and SQLite keeps a long decimal as text.
    for (const std::string& input : model.inputs)
      for (const Column& namesake : catalog.at(to_lower(input)).columns)
        if (namesake.name == column.name && !column.untyped &&
            transaction.dialect().may_pass_for(namesake.type, column.type))
          column.type = namesake.type;
  }
  return subject;
}

const Subject& TemporaryModels::add(Subject subject) {
  made_.push_back(subject.name);
  return catalog_[to_lower(made_.back())] = std::move(subject);
}

const Subject& TemporaryModels::declare(const ModelDefinition& model) {
  if (model.query() != nullptr)
    return add(materialize_query(transaction_, model, catalog_, model.name, true));
  const Plan plan = compile(model, catalog_, transaction_.dialect());
  transaction_.execute(fmt::format("CREATE TEMP TABLE {} ({})", quote_name(model.name),
                                   transaction_.column_definitions(plan.subject.columns)));
  return add(plan.subject);
}

std::vector<CheckResult> TemporaryModels::compute(const ModelDefinition& model, ModelReport& report) {
  const std::string table = transaction_.dialect().temporary(model.name);
  report.computed = "whole";
  listing_order_.clear();
  if (model.query() != nullptr) {
    add(materialize_query(transaction_, model, catalog_, model.name, false));
    const std::int64_t rows = transaction_.integer("SELECT count(*) FROM " + table);
    report.trace = {{.verb = "sql", .rows_in = rows, .rows = rows}};
    report.scope = "it is a sql query";
    report.sql = model.query()->spelling();
    return {};
  }
  const Plan plan = compile(model, catalog_, transaction_.dialect());
  declare(model);
  report.scope = plan.whole_because;
  report.sql = plan.query.sql();
  listing_order_ = plan.listing_order;
  return read_tallies(plan, transaction_.insert_counted(table, plan.query), report.trace);
}

void TemporaryModels::drop() {
  for (const std::string& name : std::exchange(made_, {}))
    transaction_.execute("DROP TABLE " + transaction_.dialect().temporary(name));
}

}  // namespace elek
