#include "ledger/past/batch_cache.h"

namespace elek::ledger {

void BatchCache::preload(std::set<std::int64_t> ids) {
  std::erase_if(ids, [&](std::int64_t id) { return batches_.contains(id); });
  batches_.merge(read_batches(transaction_, ids));
}

const Batch& BatchCache::operator[](std::int64_t id) {
  const auto found = batches_.find(id);
  return found != batches_.end() ? found->second : batches_[id] = read_batch(transaction_, id);
}

std::vector<const Batch*> BatchCache::keep_merged(const std::vector<Batch>& found) {
  std::vector<const Batch*> merged;
  for (const Batch& batch : found) {
    const std::int64_t id = batch.id;
    if (const Batch& kept = batches_.try_emplace(id, batch).first->second; kept.was_merged())
      merged.push_back(&kept);
  }
  return merged;
}

std::span<const Batch* const> BatchCache::versions_of(std::int64_t file_id) {
  const auto [versions, is_new] = versions_.try_emplace(file_id);
  if (is_new && file_id != 0) versions->second = keep_merged(batches_of_file(transaction_, file_id));
  return versions->second;
}

std::span<const Batch* const> BatchCache::in_arrival_order() {
  if (ordered_) return *ordered_;
  ordered_ = keep_merged(batches_of_table(transaction_, table_id_));
  std::erase_if(*ordered_, [](const Batch* batch) { return batch->kind != BatchKind::file; });
  std::ranges::sort(*ordered_, [](const Batch* a, const Batch* b) { return compare_arrival(*a, *b) < 0; });
  return *ordered_;
}

}  // namespace elek::ledger
