#include "commands/embed/frame.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "judge/row_judge.h"
#include "publish/models/chain.h"
#include "publish/temporary_models.h"
#include "types/packing.h"

namespace elek {
namespace {

// It allows whatever the store can hold.
TableContract contract_for(const std::string& name, const ArrowData& data) {
  TableContract contract{name, name};
  for (const Column& column : module<ArrowModule>().columns_of(data)) {
    if (column.name.empty() || contract.find(column.name) || to_lower(column.name).starts_with("_elek_"))
      throw Error(ErrorKind::usage, "a column cannot be called " + in_quotes(column.name), {},
                  "give each its own name, whatever the letter case");
    contract.fields.push_back({column, {column.name}});
  }
  if (contract.fields.empty()) throw Error(ErrorKind::usage, "the data has no columns");
  return contract;
}

// The rows keep their order, as their numbers are the key.
void copy_in(Transaction& transaction, const TableContract& contract, const Data& data) {
  std::vector<Column> columns = contract.columns();
  std::vector<std::vector<std::string>> labels;
  labels.reserve(contract.fields.size());
  for (const Field& field : contract.fields) labels.push_back(field.labels);
  columns.push_back({"_elek_row", {Kind::integer}});
  const RowLayout layout(columns, std::array{contract.fields.size()}, {});
  transaction.create_table(contract.name, layout);
  const auto table = transaction.write_rows(contract.name, layout);

  const ColumnNames names(labels);
  const auto reader = module<ArrowModule>().open_data(data, names);
  const RowJudge judge(contract, {});
  Verdict verdict;
  Arena bytes;
  for (Chunk chunk; reader->cut(chunk); stop_if_interrupted(), bytes.clear()) {
    reader->scan(chunk, 0);
    judge.judge(chunk, verdict);
    for (const Violation& violation : verdict.violations())
      throw Error(ErrorKind::input, fmt::format("row {}, {}: {}", chunk.origins[violation.row].line,
                                                violation.column_name(), violation.reason().message));
    std::vector<StoredRow> rows;
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      char* start = bytes.allocate(packed_overhead_max + chunk.packed_size_max(row, layout.compared()));
      rows.push_back(
          {{start, chunk.pack(pack_exact(start, chunk.origins[row].line), row, layout.compared())}, 0, 0});
    }
    table->append(rows);
  }
}

Setting models_for(const std::string& first, const Setting& chain) {
  Setting model(Setting::Shape::map, {});
  model.add("from", {}, {Setting::Shape::scalar, {}, first});
  if (const Setting* steps = chain.find("steps"); steps != nullptr && !steps->items().empty())
    model.add("steps", {}, *steps);
  Setting models(Setting::Shape::map, {});
  models.add("result", {}, model);
  return models;
}

}  // namespace

Data compute_frame(const std::vector<std::pair<std::string, Data>>& tables, const Setting& chain,
                   Session& session) {
  const auto store = open_store({}, StoreAccess::write, session.resources);
  const auto transaction = store->write();
  Pipeline pipeline;
  std::vector<Subject> subjects;
  for (const auto& [name, data] : tables) {
    const TableContract contract = contract_for(name, *data);
    Subject& subject = subjects.emplace_back(name, name, contract.columns());
    if (const Setting* window = chain.find("window"); window != nullptr && subjects.size() == 1)
      subject.window = read_window(*window, contract);
    pipeline.tables.push_back({subject});
    copy_in(*transaction, contract, data);
  }
  const ModelDefinition model = read_models(models_for(tables.at(0).first, chain), subjects).at(0);

  TemporaryModels temporaries(*transaction, pipeline);
  ModelReport& traced = session.report.models.emplace_back(model.name, true);
  session.report.checks = temporaries.compute(model, traced);
  std::vector<Column> columns = temporaries.subject(model.name).columns;
  std::erase_if(columns, [](const Column& column) { return is_hidden(column.name); });
  Data result;
  const auto writer = module<ArrowModule>().open_data_writer(result, columns);
  transaction->select(fmt::format("SELECT {} FROM {} ORDER BY _rowid_", quote_names(columns),
                                  transaction->dialect().temporary(model.name)),
                      types_of(columns), [&](std::span<const Value> row) { writer->write(row); });
  writer->finish();
  return result;
}

}  // namespace elek
