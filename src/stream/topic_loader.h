#pragma once

#include "base/backoff.h"
#include "load/rejudge.h"
#include "source/kafka_consumer.h"
#include "stream/feed.h"
#include "stream/topic_watch.h"

namespace elek {

// Brings a topic into its table: to its present end, or as one of the workers that follow it.
class TopicLoader final : public Feed {
 public:
  // `shares` is the number of tables among which the memory for messages is divided.
  TopicLoader(Destination to, const Pace& pace, std::size_t shares, TableReport& result);

  // Notes where the topic ends, and throws if it cannot be read.
  void connect();
  // Reads every partition to that end, beside any other workers. A rehearsal tells the group nothing.
  void load_to_end(bool mirrors);
  void release(const ledger::Batch& stopped, const Release& release);

  bool gather() override;
  void commit() override;
  std::function<bool()> mark() override;

 private:
  // All that needs a survey: gaps, stopped batches, the clock and the report.
  void tend(Micros idle);
  void retry_stopped();
  void take(const std::optional<BatchOutcome>& outcome);
  void report();
  // Nothing if the broker no longer has all of them.
  std::optional<Messages> read_again(const ledger::Range& range);

  Destination to_;
  const TopicSource& topic_ = *to_.table.settings.topic;
  TableReport& result_;
  kafka::Consumer::Limits limits_;
  TopicWatch watch_{to_};
  RangeLoader loader_{to_};
  std::optional<ValidatorLink> validator_{std::in_place, to_.table.settings};
  kafka::Offsets starts_;
  kafka::Shape ends_;
  std::optional<kafka::Consumer> consumer_;
  Backoff commits_;
  Backoff surveys_;
  Backoff retries_{2 * second, minute};
};

}  // namespace elek
