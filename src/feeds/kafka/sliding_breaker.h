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
  SlidingBreaker(const TableSettings& table, const Messages& messages, const std::string& remembered,
                 const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;

  std::optional<Hold> after_merging(const std::string& batch, const Merged& merged) override;
  [[nodiscard]] std::string remembered() const;

  BatchMetrics::Earlier metrics;
  std::vector<std::int64_t> rejected_offsets;  // of the batch, by the time it is merged

 private:
  struct Observation {
    std::int64_t offset;
    std::size_t bin;
  };
  struct Scale {
    std::int64_t seen = 0;
    std::deque<std::size_t> bins;  // the newer half is held against the older
    std::vector<Observation> incoming;
  };

  std::optional<Hold> pass_rejects();
  static std::optional<Hold> pass_values(Scale& scale, const Column& column);

  const TableSettings& table_;
  const Messages& messages_;
  std::int64_t seen_ = 0;
  std::deque<std::int64_t> rejected_;  // counted as `seen_` is
  std::vector<Scale> scales_;
  std::vector<std::vector<std::vector<Observation>>> slots_;
};

}  // namespace elek
