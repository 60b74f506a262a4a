#include "replay/selection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/format.h"
#include "ledger/tables.h"

namespace elek {

namespace {

// Reasons are JSON of elek's own spelling, in which no message can pass for a column or rule.
std::string has_reason(const std::string& column, const std::string& rule) {
  std::string wanted;
  if (!column.empty()) append_json_string(wanted += R"({"column":)", column);
  wanted += R"(,"rule":)";
  if (!rule.empty()) append_json_string(wanted, rule);
  return fmt::format("replace(reasons, {}, '') <> reasons", quote_text(wanted));
}

std::string condition_for(const QuarantineFilter& filter, const std::string& column) {
  constexpr std::array<std::string_view, 5> states{"open", "replayed", "superseded", "discarded", "all"};
  const std::string_view state =
      states[Setting(Setting::Shape::scalar, {"--state"}, filter.state).index_in(states)];
  std::string condition = state == "all" ? "1 = 1" : "state = " + quote_text(state);
  if (!column.empty() || !filter.rule.empty()) condition += " AND " + has_reason(column, filter.rule);
  std::vector<std::int64_t> ids;
  for (const std::string& list : filter.ids)
    for (const std::string_view id : split(list, ','))
      ids.push_back(Setting(Setting::Shape::scalar, {"--id"}, std::string(id)).count());
  return ids.empty() ? condition : fmt::format("{} AND id IN ({})", condition, fmt::join(ids, ", "));
}
}  // namespace

Selection::Selection(Transaction& transaction, const Pipeline& pipeline, const QuarantineFilter& filter)
    : transaction_(transaction) {
  std::vector<const TableSettings*> tables;
  if (!filter.table.empty()) tables = {&pipeline.table(filter.table)};
  if (filter.table.empty())
    std::ranges::transform(pipeline.tables, std::back_inserter(tables),
                           [](const TableSettings& table) { return &table; });
  std::string column = filter.column;
  for (const TableSettings* table : tables)
    if (const auto index = table->input.contract.find(filter.column))
      column = table->subject.columns[*index].name;
  const auto has_column = [&](const TableSettings* table) {
    return table->input.contract.find(filter.column).has_value();
  };
  // Some reasons name several columns, or a part of one.
  if (!column.empty() && column.find_first_of(".,[") == std::string::npos &&
      std::ranges::none_of(tables, has_column))
    column = tables[0]->subject.columns[tables[0]->input.contract.column_named(column, {"--column"})].name;
  condition_ = condition_for(filter, column);
  if (!ledger::exists(transaction)) return;

  bool batch_is_known = filter.batch.empty();
  for (const TableSettings* table : tables) {
    const std::int64_t table_id = ledger::find_table(transaction, table->subject.target).value_or(0);
    for (ledger::Batch& batch : ledger::select_batches(transaction, "table_id = ? ORDER BY id", {table_id})) {
      if (!filter.batch.empty() && batch.name != filter.batch && !batch.name.ends_with('/' + filter.batch))
        continue;
      batch_is_known = true;
      if (filter.state == "open" && batch.counts.rejected() + batch.counts[Fate::unverified] == 0) continue;
      if (transaction.integer(fmt::format("SELECT 1 FROM _elek_quarantine WHERE batch_id = {} AND {} LIMIT 1",
                                          batch.id, condition_)) != 0)
        batches_.emplace_back(table, std::move(batch));
    }
  }
  if (!batch_is_known) throw Error(ErrorKind::usage, "there is no batch " + in_quotes(filter.batch));
}

void Selection::for_each(const std::function<void(const Source&, const ledger::Entry&)>& visit) const {
  for (const auto& [table, batch] : batches_) {
    const ColumnNames names(table->input.labels);
    RecordDecoder decoder(names, batch.header, table->input.read.encoding);
    Source source{*table, batch, names, decoder};
    if (batch.of_topic()) source.envelopes = ledger::read_envelopes(transaction_, batch.id);
    ledger::select_entries(transaction_,
                           fmt::format("batch_id = {} AND {} ORDER BY line", batch.id, condition_), {},
                           [&](const ledger::Entry& entry) { visit(source, entry); });
  }
}

}  // namespace elek
