#include "ledger/past/batch_cache.h"
#include "types/line.h"

namespace elek::ledger {

void BatchCache::keep(std::int64_t id, Batch batch) {
  Cached& cached = batches_[id];
  cached.batch = std::move(batch);
  cached.origin = origin_of(cached.batch);
  if (!cached.batch.extras.has_times) return;
  cached.origin.sent_at = [this, &cached](std::int64_t line) {
    if (!cached.times) cached.times = MessageTimes::read(transaction_, cached.batch.id);
    return cached.times->at(record_line(line));
  };
}

void BatchCache::assume(const Batch& batch) { keep(batch.id, batch); }

void BatchCache::preload(std::set<std::int64_t> ids) {
  std::erase_if(ids, [&](std::int64_t id) { return batches_.contains(id); });
  for (auto& [id, batch] : read_batches(transaction_, ids)) keep(id, std::move(batch));
}

const BatchCache::Cached& BatchCache::find(std::int64_t id) {
  auto& [last_id, last] = lately_[static_cast<std::size_t>(id) % lately_.size()];
  if (last != nullptr && last_id == id) return *last;
  if (!batches_.contains(id)) preload({id});
  return *(last = &batches_.at(last_id = id));
}

}  // namespace elek::ledger
