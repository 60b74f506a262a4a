// Takes batches out of a table, or brings undone ones back. Each key that they bear on is folded twice:
// as things stand, and as they will be. The table gets the second result, and the ledger the difference.
#pragma once

#include "batch/undo/integrity_check.h"
#include "ledger/batches.h"
#include "results/session.h"

namespace elek {

struct Reversed {
  struct Sample {
    std::string before;  // JSON, with secret values masked; empty if there is no row
    std::string after;
  };

  std::int64_t added = 0;
  std::int64_t changed = 0;
  std::int64_t removed = 0;
  std::int64_t refated = 0;  // rows of other batches
  std::vector<Sample> samples;
};

// The batches must all be undone, or all not. If the result cannot be known, it throws an Error of kind
// `input`.
Reversed reverse_batches(Transaction& transaction, const LoadedTable& table,
                         std::span<const ledger::Batch> batches, IntegrityCheck& integrity, Session& session);

// The first step of a reload. It takes committed batches out for good, even if the key log no longer has
// their writes. Rows that they had replaced then do not return.
void withdraw_batches(Transaction& transaction, const LoadedTable& table,
                      std::span<const ledger::Batch> batches, const Resources& resources);
// The last step: their new readings get the fates that they would have had in their place.
void put_in_place(Transaction& transaction, const LoadedTable& table, const std::set<std::int64_t>& batches,
                  const Resources& resources);

}  // namespace elek
