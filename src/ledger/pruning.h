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

// Returns how many there were.
std::int64_t prune_entries(LedgerPort& transaction, std::int64_t table_id, Micros before,
                           Micros undoable_from);
// The batches that can go, each with the one that is to take its stored rows, or else 0. None of those
// `in_use` is among them. The batches that grow are told so.
std::map<std::int64_t, std::int64_t> choose_pruned(LedgerPort& transaction, std::int64_t table_id,
                                                   const std::string& target, Micros before,
                                                   const std::set<std::int64_t>& in_use);
// Also the results of checks on these tables and models, and their builds.
void prune_runs(LedgerPort& transaction, std::span<const std::string> subjects, Micros before,
                Pruned& pruned);
// When the table was last pruned, or 0.
Micros pruned_at(LedgerPort& transaction, std::int64_t table_id);

// Counts stored rows of a batch as quarantined. What pruning has taken from the batch is taken from the
// totals.
void count_as_quarantined(LedgerPort& transaction, std::int64_t batch_id, std::int64_t rows);
// For rows that were counted with the pruned batches, and now count with one that others were joined to.
void take_from_pruned(LedgerPort& transaction, std::int64_t table_id, std::int64_t rows);

}  // namespace elek::ledger
