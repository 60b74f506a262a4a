#pragma once

#include <map>

#include "ledger/batches.h"

namespace elek::ledger {

// How far a table has come in one partition. A batch commits only if this is as it was at its start.
struct Partition {
  std::string topic;
  std::int32_t number = 0;
  std::string topic_id;
  std::int64_t epoch = 0;
  std::int64_t next = 0;
  std::optional<Micros> arrived;  // the latest timestamp of its messages
  Micros active_at = 0;           // when it last had any
  std::string recent;             // what the breaker remembers
  // The last message that was read, by which a log that has lost it is known.
  struct Mark {
    std::int64_t offset;
    std::int32_t leader_epoch;

    auto operator<=>(const Mark&) const = default;
  };
  std::optional<Mark> last;
  Micros caught_up_at = 0;  // when it was last known to be read to its end

  [[nodiscard]] bool stands_at(const Partition& other) const {
    return epoch == other.epoch && next == other.next;
  }
};
using Partitions = std::map<std::int32_t, Partition>;

Partitions read_partitions(LedgerPort& transaction, SourceId source_id, const std::string& topic,
                           std::optional<std::int32_t> only = {});
// Gives it its epoch.
void add_partition(LedgerPort& transaction, SourceId source_id, Partition& partition);
void move_partition(LedgerPort& transaction, SourceId source_id, const Partition& partition);
void note_caught_up(LedgerPort& transaction, SourceId source_id, const Partition& partition);

struct Range {
  std::string topic;
  std::int32_t partition;
  std::string topic_id;
  std::int64_t first;
  std::int64_t next;  // -1 if the partition is no more

  [[nodiscard]] std::string batch_name() const;
};

void add_range(LedgerPort& transaction, std::int64_t batch_id, const Range& range);
std::vector<Range> read_ranges(LedgerPort& transaction, std::int64_t batch_id);
// Moves the positions behind a stopped batch whose messages will not be loaded.
void skip_ranges(LedgerPort& transaction, const Batch& batch);

// The consumer group of the table's workers. Empty until `name_group` has been called.
std::string group_of(LedgerPort& transaction, SourceId source_id);
void name_group(LedgerPort& transaction, SourceId source_id, const std::string& name);

}  // namespace elek::ledger
