// Folds what is old into totals. What is open stays, and whatever a later fate, check or undo may ask for.
#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

struct Pruned {
  std::int64_t runs = 0;
  std::int64_t batches = 0;
  std::int64_t checks = 0;
  std::int64_t entries = 0;  // of the quarantine
};

void prune_table(Transaction& transaction, std::int64_t table_id, const std::string& target, bool has_history,
                 Micros before, Pruned& pruned);
// Also the results of checks on these tables and models, and their builds.
void prune_runs(LedgerPort& transaction, std::span<const std::string> subjects, Micros before,
                Pruned& pruned);
// When the table was last pruned, or 0.
Micros pruned_at(LedgerPort& transaction, std::int64_t table_id);

// Counts stored rows of a batch as quarantined. What pruning has taken from the batch is taken from the
// totals.
void count_as_quarantined(LedgerPort& transaction, std::int64_t batch_id, std::int64_t rows);

}  // namespace elek::ledger
