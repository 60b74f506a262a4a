#include <fmt/format.h>
#include <ranges>
#include "base/unicode.h"
#include "ledger/publishing/builds.h"
#include "publish/models/chain.h"
#include "publish/publish.h"
#include "publish/temporary_models.h"

namespace elek {

namespace {

Listing first_rows(Transaction& transaction, const Subject& model, const std::string& order,
                   std::int64_t count) {
  std::vector<Column> columns = model.columns;
  std::erase_if(columns, [](const Column& column) { return is_hidden(column.name); });
  Listing listing{"rows"};
  for (const Column& column : columns) listing.columns.push_back(column.name);
  transaction.select(fmt::format("SELECT {} FROM {} AS l{} LIMIT {}", quote_names(columns),
                                 transaction.dialect().temporary(model.name), order, count),
                     types_of(columns), [&](std::span<const Value> row) {
                       auto& cells = listing.rows.emplace_back();
                       for (std::size_t index = 0; index < row.size(); ++index)
                         cells.push_back(Listing::Cell::of(row[index], columns[index]));
                     });
  return listing;
}
}  // namespace

void trace_model(Transaction& transaction, const Pipeline& pipeline, const std::string& name,
                 std::int64_t rows_shown, Report& report) {
  std::vector<std::string_view> names;
  std::set<std::string> needed{to_lower(name)};
  for (const ModelDefinition& model : std::views::reverse(pipeline.models)) {
    names.emplace_back(model.name);
    if (!needed.contains(to_lower(model.name))) continue;
    for (const std::string& input : model.inputs) needed.insert(to_lower(input));
  }
  if (std::ranges::none_of(names, [&](std::string_view known) { return equal_ignoring_case(known, name); }))
    throw Error(ErrorKind::usage, "there is no model " + in_quotes(name), {},
                names.empty() ? "the pipeline has none" : suggest("", names));
  for (const TableSettings& table : pipeline.tables)
    if (needed.contains(to_lower(table.subject.name)) && !transaction.has_table(table.subject.target))
      throw Error(ErrorKind::usage, fmt::format("the table {} is not loaded yet", table.subject.name), {},
                  "load it with elek run");

  TemporaryModels temporaries(transaction, pipeline);
  for (const ModelDefinition& model : pipeline.models) {
    if (!needed.contains(to_lower(model.name))) continue;
    ModelReport traced{model.name};
    for (const CheckResult& result : temporaries.compute(model, traced))
      if (result.outcome != Outcome::pass) report.warn(model.name + ": " + result.message);
    if (const auto last = ledger::latest_build(transaction, model.name)) traced.published = last->published;
    report.models.push_back(std::move(traced));
  }
  report.listings.push_back(
      first_rows(transaction, temporaries.subject(name), temporaries.listing_order(), rows_shown));
}

}  // namespace elek
