#pragma once

#include <deque>

#include "base/parallel.h"
#include "batch/breaker/breaker.h"
#include "feeds/kafka/messages.h"

namespace elek {

// The breaker of one partition. It slides over the messages one by one, so that where batches
// happen to end does not decide whether it trips. What it remembers commits with the position.
class SlidingBreaker final : public Breaker {
 public:
  SlidingBreaker(const TableSettings& table, const Messages& messages, const std::string& remembered);

  std::optional<Hold> after_merging(const std::string& batch, const Merged& merged) override;
  [[nodiscard]] std::string remembered() const;

  BatchMetrics::Earlier metrics;
  std::vector<std::int64_t> rejected_offsets;  // of the batch, by the time it is merged

 private:
  std::optional<Hold> pass_rejects();

  const TableSettings& table_;
  const Messages& messages_;
  std::int64_t seen_ = 0;
  std::deque<std::int64_t> rejected_;  // counted as `seen_` is
};

}  // namespace elek
