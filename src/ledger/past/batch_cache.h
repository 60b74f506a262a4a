#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// The batches of one table, each read once.
class BatchCache {
 public:
  BatchCache(LedgerPort& transaction, std::int64_t table_id)
      : transaction_(transaction), table_id_(table_id) {}

  // For one that is being written, and that the ledger does not yet have as it will be. Call it first.
  void assume(const Batch& batch) { batches_[batch.id] = batch; }
  // Reads many at once.
  void preload(std::set<std::int64_t> ids);
  const Batch& operator[](std::int64_t id);

  // Each has only those that were merged.
  std::span<const Batch* const> versions_of(std::int64_t file_id);
  std::span<const Batch* const> in_arrival_order();

 private:
  std::vector<const Batch*> keep_merged(const std::vector<Batch>& found);

  LedgerPort& transaction_;
  std::int64_t table_id_;
  std::map<std::int64_t, Batch> batches_;
  std::map<std::int64_t, std::vector<const Batch*>> versions_;
  std::optional<std::vector<const Batch*>> ordered_;
};

}  // namespace elek::ledger
