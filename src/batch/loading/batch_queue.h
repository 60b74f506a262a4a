// The batches of one pass, from their feed to their commits. Small ones are read ahead, and share a commit.
#pragma once

#include <deque>

#include "batch/writing/batch_writer.h"

namespace elek {

struct ReadBatch {
  std::unique_ptr<PendingBatch> batch;
  std::unique_ptr<BatchWriter> writer;
};

class BatchQueue {
 public:
  // `take` hears of each batch that is written or stopped.
  BatchQueue(Destination to, Feed& feed, const BatchJudge& judge,
             std::function<void(const ReadBatch&, BatchOutcome)> take)
      : to_(to), feed_(feed), judge_(judge), take_(std::move(take)) {}

  void start(bool has_batches);
  // Null at the end of the pass.
  PendingBatch* peek();
  // Whether `peek` is known to give null.
  [[nodiscard]] bool is_through() const { return is_at_end_ && ahead_.empty(); }
  // Writes the next batch, and perhaps small ones after it whose date is before this.
  void write_some(Micros date);

 private:
  void read_ahead(Micros date);
  void write_alone(ReadBatch read);
  // Commits some of the first batches together, and returns how many.
  std::size_t write_together(std::size_t count);
  bool try_together(std::size_t count, std::vector<BatchOutcome>& outcomes);

  Destination to_;
  Feed& feed_;
  const BatchJudge& judge_;
  std::function<void(const ReadBatch&, BatchOutcome)> take_;
  std::deque<ReadBatch> ahead_;
  std::unique_ptr<PendingBatch> unread_;
  bool is_at_end_ = true;
};

}  // namespace elek
