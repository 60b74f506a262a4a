#pragma once

#include "base/time/backoff.h"
#include "feeds/kafka/topic_source.h"
#include "ledger/positions/partitions.h"

namespace elek {

// Offsets that the store has not read and the broker no longer has.
struct Gap {
  std::vector<ledger::Range> ranges;
  std::string message;
};

// Holds the positions in the store against what the broker has.
class TopicPositions {
 public:
  TopicPositions(Destination to, const TopicSettings& topic) : to_(to), topic_(topic) {}

  // Reads the store alone.
  void refresh();
  // Asks the broker too, and gives a position to each partition that has none.
  void survey();
  // Whether the topic is still the one that was surveyed, and so the one that messages came from.
  bool same_topic() { return inspector_->topic_id() == shape.id; }

  // As of the last survey. It has no ranges if nothing is missing.
  [[nodiscard]] Gap gap() const;
  [[nodiscard]] bool has_reached(const kafka::Shape& ends) const;
  [[nodiscard]] kafka::Offsets offsets() const;

  // Closes the windows, and gives up the numbers, that the slowest active partition has passed. One that is
  // read to its end stays active for `idle`. Returns whether a window has closed.
  bool move_clock(Micros idle);

  // Whether these may follow what the table has. If not, the positions have a gap.
  bool admit(std::int32_t number, const Messages& messages);
  // Notes which partitions of a compacted topic are read as far as it then was.
  void note_caught_up(const kafka::Shape& ends);
  // Moves a partition over offsets that only transactions or compaction have used. They make no batch.
  void pass_over(std::int32_t number, std::int64_t next);

  ledger::Partitions partitions;
  std::optional<ledger::Batch> stopped;
  std::string group;
  kafka::Shape shape;

 private:
  void enrol();
  void look_for_truncations();
  [[nodiscard]] bool may_have_missed_deletes(const ledger::Partition& partition) const;

  Destination to_;
  const TopicSettings& topic_;
  std::unique_ptr<kafka::Inspector> inspector_;
  // What the broker said of a partition's last message, under a leader of this epoch.
  struct Probed {
    ledger::Partition::Mark last;
    std::int32_t leader_epoch;
    std::optional<std::int64_t> differs_from;
  };
  std::map<std::int32_t, Probed> probed_;
  std::optional<Micros> tombstone_life_;
  Backoff settings_reads_{minute, minute};
  bool found_compacted_offsets_ = false;  // that may have been tombstones
  std::optional<Micros> closed_before_;
};

Error no_such_topic(const TopicSettings& topic, const ledger::Partitions& partitions);

// `shape` is null if the broker could not be asked.
TopicReport describe_topic(const TopicSettings& topic, const std::string& group,
                           const ledger::Partitions& partitions, const kafka::Shape* shape);

}  // namespace elek
