#include "ledger/past/undone.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "ledger/format.h"
#include "ledger/sums.h"

namespace elek::ledger {

void mark_undone(LedgerPort& transaction, const Batch& batch, const Counts& merged) {
  std::vector<SqlValue> values{batch.id, batch.state};
  append_counts(values, Counts(batch.counts) -= merged);
  transaction.run(fmt::format("INSERT INTO _elek_undone VALUES ({})", placeholders(values.size())), values,
                  {});
  write_counts(transaction, batch, Counts::all_halted(batch.counts.received));
  transaction.execute("UPDATE _elek_batches SET state = 'undone' WHERE id = ?", {batch.id});
  transaction.execute(
      "UPDATE _elek_quarantine SET state = 'undone', closed_at = ? WHERE batch_id = ? AND state = 'open'",
      {timestamp_text(now()), batch.id});
}

void mark_brought_back(LedgerPort& transaction, const Batch& batch, const Counts& merged) {
  Counts counts = merged;
  std::string state;
  transaction.query(fmt::format("SELECT state, {} FROM _elek_undone WHERE batch_id = ?", count_columns("{}")),
                    {batch.id}, [&](SqlRow row) {
                      state = row[0].text();
                      counts += read_counts(row.subspan(1));
                    });
  write_counts(transaction, batch, counts);
  transaction.execute("DELETE FROM _elek_undone WHERE batch_id = ?", {batch.id});
  transaction.execute("UPDATE _elek_batches SET state = ? WHERE id = ?", {state, batch.id});
  transaction.execute(
      "UPDATE _elek_quarantine SET state = 'replayed' WHERE batch_id = ? AND fate = 'conflict' AND state NOT "
      "IN ('discarded', 'forgotten')",
      {batch.id});
  transaction.execute(
      "UPDATE _elek_quarantine SET state = 'open', closed_at = NULL WHERE batch_id = ? AND state = 'undone' "
      "AND raw IS NOT NULL",
      {batch.id});
  // Those were purged meanwhile.
  transaction.execute(
      "UPDATE _elek_quarantine SET state = 'discarded' WHERE batch_id = ? AND state = 'undone'", {batch.id});
}

std::set<std::int64_t> undone_batches(LedgerPort& transaction) {
  std::set<std::int64_t> ids;
  transaction.query("SELECT batch_id FROM _elek_undone", {},
                    [&](SqlRow row) { ids.insert(row[0].integer()); });
  return ids;
}

std::vector<UndoneBatch> list_undone(LedgerPort& transaction, std::int64_t table_id) {
  std::vector<UndoneBatch> batches;
  transaction.query(
      "SELECT b.name, b.received, d.who, d.why, d.decided_at FROM _elek_decisions d JOIN _elek_batches b ON "
      "b.id = d.batch_id WHERE d.id IN (SELECT max(id) FROM _elek_decisions WHERE action = 'undo' GROUP BY "
      "batch_id) AND b.table_id = ? AND b.state = 'undone' ORDER BY d.id DESC",
      {table_id}, [&](SqlRow row) {
        batches.emplace_back(row[0].text(), row[1].integer(), row[2].text(), row[3].text(), row[4].text());
      });
  return batches;
}

void close_conflicts(LedgerPort& transaction, std::int64_t batch_id, std::span<const std::int64_t> lines) {
  if (!lines.empty()) drop_sums_with(transaction, batch_id);
  for (const auto some : std::views::chunk(lines, 5000))
    transaction.execute(fmt::format("UPDATE _elek_quarantine SET state = 'replayed', closed_at = ? WHERE "
                                    "batch_id = ? AND line IN ({})",
                                    fmt::join(some, ",")),
                        {timestamp_text(now()), batch_id});
}

std::set<std::int64_t> lines_kept_by_rules(LedgerPort& transaction, std::int64_t batch_id) {
  std::set<std::int64_t> lines;
  transaction.query(
      "SELECT line FROM _elek_quarantine WHERE batch_id = ? AND (fate <> 'conflict' OR state = 'discarded') "
      "AND state <> 'replayed'",
      {batch_id}, [&](SqlRow row) { lines.insert(row[0].integer()); });
  return lines;
}

void reopen_last_version(LedgerPort& transaction, const Batch& version) {
  const std::int64_t last = last_committed(transaction, version.table_id, version.file_id).id;
  drop_sums_with(transaction, versions_query(version.file_id));
  transaction.execute(
      "UPDATE _elek_quarantine SET state = 'open', closed_at = NULL WHERE batch_id = ? AND state = "
      "'superseded' AND fate <> 'unverified' AND raw IS NOT NULL",
      {last});
  transaction.execute(
      fmt::format("UPDATE _elek_quarantine SET state = 'superseded', closed_at = ? WHERE state = 'open' AND "
                  "fate <> 'unverified' AND batch_id < ? AND batch_id IN ({})",
                  versions_query(version.file_id)),
      {timestamp_text(now()), last});
}

}  // namespace elek::ledger
