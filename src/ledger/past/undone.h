// What undoing a batch does to the ledger.
#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// Its rows count as halted, and its quarantine closes. `merged` are the counts that merging had given it.
void mark_undone(LedgerPort& transaction, const Batch& batch, const Counts& merged);
// The other way. Its conflicts stay closed, as it has new ones.
void mark_brought_back(LedgerPort& transaction, const Batch& batch, const Counts& merged);
std::set<std::int64_t> undone_batches(LedgerPort& transaction);

struct UndoneBatch {
  std::string name;
  std::int64_t rows;
  std::string who;
  std::string why;
  std::string undone_at;
};
// Those that have not been brought back, the latest first.
std::vector<UndoneBatch> list_undone(LedgerPort& transaction, std::int64_t table_id);

// Closes the entries of conflicts that are none any more.
void close_conflicts(LedgerPort& transaction, std::int64_t batch_id, std::span<const std::int64_t> lines);
// The lines that a rule keeps out of the table at present.
std::set<std::int64_t> lines_kept_by_rules(LedgerPort& transaction, std::int64_t batch_id);
// Leaves only the quarantine of the file's last version open, of those that are not undone.
void reopen_last_version(LedgerPort& transaction, const Batch& version);

}  // namespace elek::ledger
