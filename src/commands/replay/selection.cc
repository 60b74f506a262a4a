#include "commands/replay/selection.h"

#include "base/text.h"
#include "base/unicode.h"
#include "commands/answers/entry_keys.h"
#include "ledger/format.h"
#include "ledger/tables/tables.h"

namespace elek {

namespace {

ledger::EntryFilter entries_for(const QuarantineFilter& filter, const std::string& column) {
  constexpr std::array<std::string_view, 6> states{"open",      "replayed",  "superseded",
                                                   "discarded", "forgotten", "all"};
  const std::string_view state =
      states[Setting(Setting::Shape::scalar, {"--state"}, filter.state).index_in(states)];
  ledger::EntryFilter entries{
      .state = state == "all" ? "" : std::string(state), .column = column, .rule = filter.rule};
  for (const std::string& list : filter.ids)
    for (const std::string_view id : split(list, ','))
      entries.ids.push_back(Setting(Setting::Shape::scalar, {"--id"}, std::string(id)).count());
  return entries;
}
}  // namespace

Selection::Selection(Transaction& transaction, const Pipeline& pipeline, const QuarantineFilter& filter)
    : transaction_(transaction) {
  std::vector<const TableSettings*> tables;
  if (!filter.table.empty()) tables = {&pipeline.table(filter.table)};
  for (const TableSettings& table : pipeline.tables)
    if (filter.table.empty() && table.pick == Pick::yes) tables.push_back(&table);
  if (tables.empty()) return;
  std::string column = filter.column;
  for (const TableSettings* table : tables)
    if (const auto index = table->input.sent.find(filter.column))
      column = table->input.sent.fields[*index].column.name;
  const auto has_column = [&](const TableSettings* table) {
    return table->input.sent.find(filter.column).has_value();
  };
  // Some reasons name several columns, or a part of one.
  if (!column.empty() && column.find_first_of(".,[") == std::string::npos &&
      std::ranges::none_of(tables, has_column))
    column =
        tables[0]->input.sent.fields[tables[0]->input.sent.column_named(column, {"--column"})].column.name;
  entries_ = entries_for(filter, column);
  if (!ledger::exists(transaction) || (!filter.key.empty() && !keep_those_with(filter.key, tables))) return;
  ledger::EntryFilter any = entries_;
  any.limit = 1;

  bool batch_is_known = filter.batch.empty();
  if (!filter.sender.empty() && std::ranges::none_of(tables, [&](const TableSettings* table) {
        return table->find_sender(filter.sender) != nullptr;
      }))
    throw Error(ErrorKind::usage, "no table has a sender " + in_quotes(filter.sender), {"--source"},
                "see elek status");
  for (const TableSettings* table : tables) {
    const std::int64_t table_id = ledger::find_table(transaction, table->subject.target).value_or(0);
    for (ledger::Batch& batch : ledger::batches_of_table(transaction, table_id)) {
      if (!filter.batch.empty() && batch.name != filter.batch && !batch.name.ends_with('/' + filter.batch))
        continue;
      if (!filter.sender.empty() && batch.sender != filter.sender) continue;
      batch_is_known = true;
      if (filter.state == "open" && batch.counts.rejected() + batch.counts[Fate::unverified] == 0) continue;
      if (ledger::count_entries(transaction, batch.id, any) != 0)
        batches_.emplace_back(table, std::move(batch));
    }
  }
  if (!batch_is_known)
    throw Error(ErrorKind::usage, "there is no batch " + in_quotes(filter.batch), {},
                "elek quarantine list shows each row's batch");
}

bool Selection::keep_those_with(std::span<const std::string> key,
                                std::span<const TableSettings* const> tables) {
  std::vector<std::int64_t> ids;
  std::vector<Error> misfits;
  for (const TableSettings* table : tables) {
    std::optional<SoughtKey> sought;
    try {
      if (sought.emplace(*table, key).readings.empty())
        throw Error(ErrorKind::usage, sought->misfit + ", so no row has this key", {"--key"}, "try elek why");
    } catch (const Error& error) {
      misfits.push_back(error);
      continue;
    }
    const std::int64_t table_id = ledger::find_table(transaction_, table->subject.target).value_or(0);
    for (const auto& [id, found] : find_entries(transaction_, *table, table_id, *sought))
      if (sought->is_as_typed(found) && (entries_.ids.empty() || std::ranges::contains(entries_.ids, id)))
        ids.push_back(id);
  }
  if (misfits.size() == tables.size()) throw Error(misfits[0]);
  entries_.ids = std::move(ids);
  return !entries_.ids.empty();
}

void Selection::for_each(const std::function<void(const Batch&, const ledger::Entry&)>& visit) const {
  for (const auto& [table, batch] : batches_) {
    KeptRecords records(table->sender_or_first(batch.sender).input, batch);
    const Batch source{*table, batch, records, ledger::read_envelopes(transaction_, batch)};
    ledger::select_entries(transaction_, batch.id, entries_,
                           [&](const ledger::Entry& entry) { visit(source, entry); });
  }
}

}  // namespace elek
