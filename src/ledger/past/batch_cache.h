#pragma once

#include <unordered_map>

#include "ledger/batches.h"
#include "ledger/past/message_times.h"

namespace elek::ledger {

// Batches, each read once.
class BatchCache {
 public:
  explicit BatchCache(LedgerPort& transaction) : transaction_(transaction) {}

  // For one that is being written, and that the ledger does not yet have as it will be.
  void assume(const Batch& batch);
  // Reads many at once.
  void preload(std::set<std::int64_t> ids);
  const Batch& operator[](std::int64_t id) { return find(id).batch; }
  const Origin& origin(std::int64_t id) { return find(id).origin; }
  Origins origins() { return std::bind_front(&BatchCache::origin, this); }

 private:
  struct Cached {
    Batch batch;
    Origin origin;
    std::optional<MessageTimes> times;
  };
  const Cached& find(std::int64_t id);
  void keep(std::int64_t id, Batch batch);

  LedgerPort& transaction_;
  std::unordered_map<std::int64_t, Cached> batches_;
  std::array<std::pair<std::int64_t, const Cached*>, 64> lately_{};  // spares most rows a search
};

}  // namespace elek::ledger
