// What undoing a batch does to the ledger.
#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// The batches are of one table. Their rows count as halted, and their quarantine closes.
void mark_undone(LedgerPort& transaction, std::span<const Batch> batches);
// The other way. Their conflicts stay closed, as they may have others now.
void mark_brought_back(LedgerPort& transaction, std::span<const Batch> batches);
// Once its conflicts are in quarantine. `merged` has the fates that its rows now have in the table.
void recount_brought_back(LedgerPort& transaction, const Batch& batch, Counts merged);
std::set<std::int64_t> undone_batches(LedgerPort& transaction, std::int64_t table_id);

struct UndoneBatch {
  std::string name;
  std::int64_t rows;
  std::string who;
  std::string why;
  std::string undone_at;
};
// Those that have not been brought back, the latest first.
std::vector<UndoneBatch> list_undone(LedgerPort& transaction, std::int64_t table_id);

}  // namespace elek::ledger
