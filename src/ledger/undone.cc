#include "ledger/undone.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "ledger/json.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/quarantine/succession.h"
#include "ledger/totals.h"

namespace elek::ledger {

namespace {

nlohmann::json before_undo(LedgerPort& transaction, const Batch& batch) {
  return nlohmann::json::parse(
      transaction.text("SELECT before_undo FROM _elek_batches WHERE id = ?", {batch.id}));
}

}  // namespace

void mark_undone(LedgerPort& transaction, std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    write_counts(transaction, batch, Counts::all_halted(batch.counts.received));
    update_batch(transaction, batch.id,
                 {{"state", "undone"},
                  {"before_undo", json_text({{"state", batch.state}, {"counts", batch.counts}})}});
  }
  rehome_entries(transaction, batches[0].table_id);
  for (const Batch& batch : batches)
    update_entries(transaction, batch.id, "state = 'open'", closing_as("undone"));
}

void mark_brought_back(LedgerPort& transaction, std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    update_batch(transaction, batch.id,
                 {{"state", before_undo(transaction, batch)["state"].get<std::string>()}});
    update_entries(transaction, batch.id, "fate = 'conflict' AND state NOT IN ('discarded', 'forgotten')",
                   "state = 'replayed'");
    update_entries(transaction, batch.id, "state = 'undone' AND raw IS NOT NULL",
                   "state = 'open', closed_at = NULL");
    // The rest were purged meanwhile.
    update_entries(transaction, batch.id, "state = 'undone'", "state = 'discarded'");
  }
  rehome_entries(transaction, batches[0].table_id);
}

void recount_brought_back(LedgerPort& transaction, const Batch& batch, Counts merged) {
  const Counts before = before_undo(transaction, batch)["counts"];
  const auto entries = [&](const char* which) {
    return transaction.integer(
        fmt::format("SELECT count(*) FROM _elek_quarantine WHERE batch_id = ? AND {}", which), {batch.id});
  };
  merged.received = batch.counts.received;
  merged.repaired = before.repaired;
  merged.lost = before.lost;
  for (const Fate fate : {Fate::quarantined, Fate::halted}) merged[fate] = before[fate];
  merged[Fate::conflict] = entries("fate = 'conflict' AND state <> 'replayed'");
  merged[Fate::unverified] = entries("fate = 'unverified' AND state = 'open'");
  write_counts(transaction, batch, merged.rebalanced());
  if (merged[Fate::conflict] != before[Fate::conflict])
    write_reasons(transaction, batch.id, recount_reasons(transaction, batch));
}

std::set<std::int64_t> undone_batches(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integers("SELECT id FROM _elek_batches WHERE table_id = ? AND state = 'undone'",
                              {table_id});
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

}  // namespace elek::ledger
