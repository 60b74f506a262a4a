#pragma once

#include <deque>

#include "base/parallel.h"
#include "load/sifter.h"
#include "pipeline/pipeline.h"
#include "source/messages.h"

namespace elek {

// The breaker of one partition. It slides over the messages one by one, so that where batches
// happen to end does not decide whether it trips. What it remembers commits with the position.
class StreamBreaker final : public ChunkSink {
 public:
  StreamBreaker(const TableSettings& table, const std::string& remembered, const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;

  // Takes in a batch, of which these offsets were rejected, and returns the hold that it has earned.
  std::optional<Hold> pass(const Messages& messages, std::vector<std::int64_t> rejected);
  [[nodiscard]] std::string remembered() const;

  BatchMetrics::Earlier metrics;

 private:
  struct Sighting {
    std::int64_t offset;
    std::size_t bin;
  };
  struct Scale {
    std::int64_t seen = 0;
    std::deque<std::size_t> bins;  // the newer half is held against the older
    std::vector<Sighting> incoming;
  };

  std::optional<Hold> pass_rejects(const Messages& messages, std::span<const std::int64_t> rejected);
  static std::optional<Hold> pass_values(Scale& scale, const Column& column);

  const TableSettings& table_;
  std::int64_t seen_ = 0;
  std::deque<std::int64_t> rejected_;  // counted as `seen_` is
  std::vector<Scale> scales_;
  std::vector<std::vector<std::vector<Sighting>>> slots_;
};

}  // namespace elek
