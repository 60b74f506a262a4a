#pragma once

#include <librdkafka/rdkafka.h>

#include "source/kafka_client.h"
#include "source/messages.h"

namespace elek::kafka {

// Gathers committed messages by partition. It starts only where it is told to, never at the group's offsets.
class Consumer final : Client {
 public:
  // `memory` bounds what is fetched ahead.
  Consumer(const Address& address, const std::string& group, std::size_t memory);
  ~Consumer();

  // Reads these partitions, whoever else does, and nothing at or behind their ends.
  void assign(const Offsets& starts, const Offsets& ends);
  [[nodiscard]] bool at_ends() const;
  // Reads those that the group gives it, for as long as it does. `starts` must outlive it.
  void join(const Offsets& starts);

  // Gathers until nothing more is at hand or a limit is reached. It waits this long for a first message.
  struct Limits {
    std::size_t messages;
    std::size_t memory;
  };
  void gather(Micros wait, Limits limits);
  [[nodiscard]] bool reached(Limits limits) const;

  // Of each partition that it reads.
  [[nodiscard]] const std::map<std::int32_t, Messages>& gathered() const { return gathered_; }
  // After this, it gathers no more of the partition.
  Messages take_away(std::int32_t partition);
  // Drops what was gathered, and goes on at this offset.
  void continue_at(std::int32_t partition, std::int64_t offset);
  // If so, it has stopped reading some partition, and another consumer has to take its place.
  [[nodiscard]] bool lost_its_place() const { return lost_; }

  // Tells the group, for lag monitors. Nothing depends on whether that works.
  void mirror(const Offsets& offsets);

 private:
  void rebalance(int code, rd_kafka_topic_partition_list_s& partitions);
  void take(const rd_kafka_message_s& message);

  const Offsets* starts_ = nullptr;
  Offsets ends_;
  std::map<std::int32_t, Messages> gathered_;
  Limits held_{};
  bool lost_ = false;
  std::vector<Message::Header> headers_;
};

}  // namespace elek::kafka
