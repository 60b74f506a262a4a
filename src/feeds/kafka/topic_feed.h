#pragma once

#include "base/time/backoff.h"
#include "feeds/kafka/topic_positions.h"

namespace elek {

// Reads a topic: every partition to its present end, beside any other workers, or under --follow those that
// the group gives it.
class TopicFeed final : public Feed {
 public:
  TopicFeed(Destination to, const TopicSettings& topic, const FeedOptions& options);

  bool survey() override;
  std::unique_ptr<PendingBatch> next() override;
  std::int64_t finish() override;
  std::unique_ptr<PendingBatch> again(const ledger::Batch& stopped) override;
  std::unique_ptr<PendingBatch> reread(const ledger::Batch& batch) override;
  std::optional<std::string_view> decode(std::string_view raw) override;
  bool poll() override;
  std::function<bool()> mark() override;

 private:
  // The stopped batch if it is time to try it again, or else a new gap.
  std::unique_ptr<PendingBatch> next_trouble();
  std::unique_ptr<PendingBatch> retry_stopped();
  // Null if the broker no longer has all of its messages.
  std::unique_ptr<PendingBatch> read_again(const ledger::Batch& stopped);
  // The next partition's share of what was gathered.
  std::unique_ptr<PendingBatch> next_gathered();
  void close_gathering();
  // Returns false once the ends are reached.
  bool gather_to_ends();
  [[nodiscard]] std::unique_ptr<kafka::Consumer> new_consumer() const;

  Destination to_;
  const TopicSettings& topic_;
  FeedOptions options_;
  kafka::Consumer::Limits limits_;
  const ColumnNames& names_ = to_.table.settings.input.flattener->names();
  MessageDecoder decoder_{topic_.registry, to_.table.settings.input.read, names_, topic_.has_change_events};
  TopicPositions positions_{to_, topic_};
  kafka::Offsets starts_;
  kafka::Shape ends_;
  std::unique_ptr<kafka::Consumer> consumer_;
  std::optional<Messages> given_again_;
  std::vector<std::int32_t> gathered_;      // partitions whose messages are to be written
  std::optional<std::int32_t> handed_out_;  // the one whose batch is out
  bool is_surveyed_ = false;                // and not yet searched for trouble
  bool clock_is_due_ = false;
  bool may_join_ = false;  // no consumer has run since the last survey
  Backoff commits_{options_.pace.commit_every, options_.pace.commit_every};
  Backoff surveys_{options_.pace.poll_every, options_.pace.poll_every};
  Backoff retries_{2 * second, minute};
};

}  // namespace elek
