#pragma once

#include <vector>

#include "source/kafka_client.h"

namespace elek::kafka {

// What the cluster has of a topic at one moment.
struct Shape {
  struct Bounds {
    std::int64_t first;
    std::int64_t end;  // of what is committed: an open transaction holds it back
  };
  std::string id;                  // another for each topic that ever had this name
  std::vector<Bounds> partitions;  // by number
};

// Asks about a topic. It has its own connection, so that no answer waits behind a fetch.
class Surveyor final : Client {
 public:
  // With `uncommitted`, the ends that it tells lie behind open transactions too.
  explicit Surveyor(const Address& address, bool uncommitted = false);

  // Nothing if there is no such topic.
  std::optional<Shape> shape();
  // Empty in that case.
  std::string topic_id() { return describe().value_or(Shape{}).id; }

 private:
  // Without the bounds.
  std::optional<Shape> describe();

  bool seems_down_ = false;  // so it is not waited for long, as other tables wait too
};

}  // namespace elek::kafka
