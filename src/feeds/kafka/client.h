// What elek needs of a Kafka client. One thread at a time may use each.
#pragma once

#include <map>
#include <memory>
#include <string>

#include <expected>
#include "base/io/module.h"
#include "base/yaml/setting.h"
#include "feeds/kafka/messages.h"

namespace elek::kafka {

using Offsets = std::map<std::int32_t, std::int64_t>;  // by partition

// Where a topic is. The options may be secret, so no message repeats them.
struct Address {
  std::string topic;
  std::map<std::string, std::string> options;  // librdkafka's, with the brokers among them
  Micros timeout = 10 * second;
};

// What the cluster has of a topic at one moment.
struct Shape {
  struct Bounds {
    std::int64_t first;
    std::int64_t end;  // of what is committed: an open transaction holds it back
    std::int32_t leader_epoch = -1;
  };
  std::string id;                  // another for each topic that ever had this name
  std::vector<Bounds> partitions;  // by number
  Micros asked_at = 0;
};

// How far a reader had come in a partition.
struct ReadMark {
  std::int64_t last_offset;   // of a message
  std::int32_t leader_epoch;  // that it had
  std::int64_t next;          // no other message stood before this
};

// Asks about a topic. It has its own connection, so that no answer waits behind a fetch.
class Inspector {
 public:
  virtual ~Inspector() = default;
  // Nothing if there is no such topic.
  virtual std::optional<Shape> shape() = 0;
  // Empty in that case.
  virtual std::string topic_id() = 0;
  // For how long a compacted topic keeps its tombstones. Nothing for any other, or if the broker will not
  // tell.
  virtual std::expected<std::optional<Micros>, std::string> tombstone_life() = 0;
  // The partitions whose log is no longer what was read, each with the offset from which it differs.
  virtual Offsets truncations(const std::map<std::int32_t, ReadMark>& marks) = 0;
};

// Gathers committed messages by partition. It starts only where it is told to, never at the group's offsets.
class Consumer {
 public:
  struct Limits {
    std::size_t messages;
    std::size_t memory;
  };

  virtual ~Consumer() = default;

  // Reads these partitions, whoever else does, and nothing at or behind their ends.
  virtual void assign(const Offsets& starts, const Offsets& ends) = 0;
  [[nodiscard]] virtual bool at_ends() const = 0;
  // Reads those that the group gives it, for as long as it does. `starts` must outlive it.
  virtual void join(const Offsets& starts) = 0;

  // Gathers until nothing more is at hand or a limit is reached. It waits this long for a first message.
  virtual void gather(Micros wait, Limits limits) = 0;
  [[nodiscard]] virtual bool reached(Limits limits) const = 0;

  // Of each partition that it reads.
  [[nodiscard]] virtual const std::map<std::int32_t, Messages>& gathered() const = 0;
  // After this, it gathers no more of the partition.
  virtual Messages take_away(std::int32_t partition) = 0;
  // Drops what was gathered, and goes on at this offset.
  virtual void continue_at(std::int32_t partition, std::int64_t offset) = 0;
  // If so, it has stopped reading some partition, and another consumer has to take its place.
  [[nodiscard]] virtual bool lost_its_place() const = 0;

  // Tells the group, for lag monitors. Nothing depends on whether that works.
  virtual void mirror(const Offsets& offsets) = 0;
};

struct Module {
  static constexpr std::string_view name = "kafka";
  static constexpr std::string_view purpose = "Kafka";

  // Reads `brokers`, `topic`, `timeout` and `options`, and refuses an option that would let rows be lost.
  Address (*read_address)(const Setting& setting);
  // With `uncommitted`, the ends that it tells lie behind open transactions too.
  std::unique_ptr<Inspector> (*inspector)(const Address& address, bool uncommitted);
  // `memory` bounds what is fetched ahead.
  std::unique_ptr<Consumer> (*consumer)(const Address& address, const std::string& group, std::size_t memory);
};

}  // namespace elek::kafka
