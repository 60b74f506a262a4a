#include "ledger/quarantine/reloaded.h"

#include <fmt/format.h>

#include "ledger/past/writes.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

// Another `sheet` or `root` may have put another record in a line. One that elek has spelt itself, or that
// was erased, cannot be compared.
void move_entries(LedgerPort& transaction, std::int64_t earlier_id, std::int64_t batch_id) {
  transaction.execute(fmt::format(
      "CREATE TEMP TABLE _elek_again AS SELECT o.id AS old_id, n.id AS new_id, n.fate, n.reasons, n.raw FROM "
      "_elek_quarantine o JOIN _elek_quarantine n ON n.line = o.line WHERE o.batch_id = {} AND n.batch_id = "
      "{} "
      "AND (o.raw = n.raw OR o.raw IS NULL OR o.fate = 'conflict' OR o.kind = {})",
      earlier_id, batch_id, std::to_underlying(RecordKind::stored)));
  change_batches(transaction, {earlier_id, batch_id}, [&] {
    transaction.execute("DELETE FROM _elek_quarantine WHERE id IN (SELECT new_id FROM _elek_again)");
    transaction.execute(
        "UPDATE _elek_quarantine AS q SET state = 'open', closed_at = NULL, fate = a.fate, raw = "
        "coalesce(q.raw, "
        "a.raw), reasons = CASE WHEN q.fixed IS NULL THEN a.reasons ELSE q.reasons END FROM _elek_again a "
        "WHERE q.id = a.old_id AND q.state NOT IN ('discarded', 'forgotten')");
    transaction.execute(
        "UPDATE _elek_quarantine SET batch_id = ? WHERE id IN (SELECT old_id FROM _elek_again)", {batch_id});
  });
  transaction.execute("DROP TABLE _elek_again");
}

// An undo settles conflicts, too. Only the batch's writes tell the two apart, for as long as they are kept.
bool may_have_overwritten(LedgerPort& transaction, const Batch& batch) {
  const std::vector<Write> writes = select_writes(
      transaction, batch.table_id, fmt::format("batch_id IN ({}, {})", batch.id, batch.first_id()));
  return std::ranges::contains(writes, Write::Kind::overwrite, &Write::kind) ||
         std::ranges::none_of(writes, [&](const Write& write) {
           return write.batch_id == batch.first_id() && write.kind == Write::Kind::load;
         });
}

}  // namespace

std::vector<std::int64_t> rejected_lines(LedgerPort& transaction, std::int64_t batch_id) {
  const std::set<std::int64_t> lines = transaction.integers(
      "SELECT line FROM _elek_quarantine WHERE batch_id = ? AND state <> 'replayed'", {batch_id});
  return {lines.begin(), lines.end()};
}

std::vector<std::int64_t> decided_lines(LedgerPort& transaction, std::int64_t batch_id) {
  const std::set<std::int64_t> lines = transaction.integers(
      "SELECT line FROM _elek_quarantine WHERE batch_id = ? AND (fixed IS NOT NULL AND state <> 'discarded' "
      "OR fate = 'conflict' AND state = 'discarded')",
      {batch_id});
  return {lines.begin(), lines.end()};
}

bool has_purged_edits(LedgerPort& transaction, const std::string& target, std::int64_t batch_id) {
  const std::string lines = fmt::format(
      "SELECT line FROM _elek_quarantine WHERE batch_id = {} AND state = 'replayed' AND raw IS NULL AND "
      "fixed_in IS NOT NULL",
      batch_id);
  return transaction.integer(lines + " LIMIT 1") != 0 &&
         transaction.integer(
             fmt::format("SELECT 1 FROM {} WHERE _elek_batch = {} AND _elek_line IN ({}) LIMIT 1",
                         transaction.dialect().table(target), batch_id, lines)) != 0;
}

Inherited inherit_entries(LedgerPort& transaction, const Batch& earlier, std::int64_t batch_id,
                          std::span<const std::int64_t> decided) {
  const std::int64_t earlier_id = earlier.id;
  std::set<std::int64_t> winners = transaction.integers(
      "SELECT id FROM _elek_quarantine WHERE batch_id = ? AND fate = 'conflict' AND state = 'replayed'",
      {earlier_id});
  if (!winners.empty() && !may_have_overwritten(transaction, earlier)) winners.clear();
  move_entries(transaction, earlier_id, batch_id);
  update_entries(transaction, earlier_id, "state = 'open'", closing_as("superseded"));
  Inherited inherited{.revived = count_entries(transaction, earlier_id, {.state = "discarded"})};
  std::int64_t conflicts = 0;
  select_entries(transaction, batch_id, {.state = ""}, [&](const Entry& entry) {
    const bool is_decided = std::ranges::binary_search(decided, entry.line);
    conflicts += entry.fate == Fate::conflict ? 1 : 0;
    if (entry.state != "open") return;
    inherited.converted += entry.kind == RecordKind::stored && !entry.fixed_by.empty() ? 1 : 0;
    if (winners.contains(entry.id) && (is_decided || entry.fate == Fate::conflict)) {
      inherited.overwriting.push_back(entry.id);
    } else if (is_decided) {
      inherited.edited.push_back(entry.id);
    }
  });
  // An entry that was given up has kept its fate and its reasons.
  const Batch batch = read_batch(transaction, batch_id);
  Counts counts = batch.counts;
  counts[Fate::quarantined] = counts.rejected() - conflicts;
  counts[Fate::conflict] = conflicts;
  write_counts(transaction, batch, counts);
  write_reasons(transaction, batch_id, recount_reasons(transaction, batch));
  return inherited;
}

}  // namespace elek::ledger
