#pragma once

#include "source/kafka_survey.h"
#include "stream/range_loader.h"

namespace elek {

// Holds the positions in the store against what the broker has.
class TopicWatch {
 public:
  explicit TopicWatch(Destination to) : to_(to), surveyor_(topic_.address) {}

  // Reads the store alone.
  void refresh();
  // Asks the broker too, and gives a position to each partition that has none.
  void survey();
  // Whether the topic is still the one that was surveyed, and so the one that messages came from.
  bool same_topic() { return surveyor_.topic_id() == shape.id; }

  // As of the last survey. It has no ranges if nothing is missing.
  [[nodiscard]] Gap gap() const;
  [[nodiscard]] bool has_reached(const kafka::Shape& ends) const;
  [[nodiscard]] kafka::Offsets offsets() const;

  // Closes the windows, and gives up the numbers, that the slowest active partition has passed. One that is
  // read to its end stays active for `idle`. Returns whether a window has closed.
  bool move_clock(Micros idle, TableReport& result);

  ledger::Partitions partitions;
  std::optional<ledger::Batch> stopped;
  std::string group;
  kafka::Shape shape;

 private:
  void enrol();

  Destination to_;
  const TopicSource& topic_ = *to_.table.settings.topic;
  kafka::Surveyor surveyor_;
  Micros surveyed_at_ = 0;
  std::optional<Micros> closed_before_;
};

// `shape` is null if the broker could not be asked.
TopicReport describe_topic(const TopicSource& topic, const std::string& group,
                           const ledger::Partitions& partitions, const kafka::Shape* shape);

}  // namespace elek
