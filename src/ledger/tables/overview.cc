#include "ledger/tables/overview.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace elek::ledger {

const SourceEntry* TableOverview::source(std::string_view name) const {
  const auto found = std::ranges::find(sources, name, &SourceEntry::name);
  return found != sources.end() ? &*found : nullptr;
}

Overview read_overview(LedgerPort& transaction) {
  Overview tables;
  std::map<std::int64_t, TableOverview*> by_id;
  std::set<std::int64_t> ids;
  transaction.query(
      "SELECT target, id, generation, wait_reason, has_lost_rows, prepared_for, history_from, pruned_at FROM "
      "_elek_tables WHERE retired = 0",
      {}, [&](SqlRow row) {
        TableOverview& table = tables[row[0].text()] = {
            row[1].integer(), row[2].integer(),  {row[3].text(), row[4].integer() != 0},
            row[5].text(),    !row[6].is_null(), row[7].integer()};
        by_id[*ids.insert(table.id).first] = &table;
      });
  for (auto& [id, sources] : all_sources(transaction))
    if (by_id.contains(id)) by_id[id]->sources = std::move(sources);
  for (Batch& batch : unfinished_batches(transaction, ids))
    by_id.at(batch.table_id)->unfinished.push_back(std::move(batch));
  return tables;
}

std::map<std::int64_t, Micros> oldest_writes(LedgerPort& transaction,
                                             const std::set<std::int64_t>& table_ids) {
  std::map<std::int64_t, Micros> oldest;
  if (table_ids.empty()) return oldest;
  transaction.query(
      fmt::format("SELECT id, (SELECT logged_at FROM _elek_writes w WHERE table_id = t.id ORDER BY "
                  "w.id LIMIT 1) FROM _elek_tables t WHERE id IN ({})",
                  fmt::join(table_ids, ",")),
      {}, [&](SqlRow row) { oldest[row[0].integer()] = row[1].maybe_integer().value_or(latest_moment); });
  return oldest;
}

void note_prepared(LedgerPort& transaction, const Table& table, const std::string& mark) {
  transaction.execute("UPDATE _elek_tables SET prepared_for = ? WHERE id = ? AND generation = ?",
                      {mark, table.id, table.generation});
}

}  // namespace elek::ledger
