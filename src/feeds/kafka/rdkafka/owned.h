// librdkafka's objects, freed at the end of their scope.
#pragma once

#include <librdkafka/rdkafka.h>

#include <span>

#include "feeds/kafka/rdkafka/client.h"

namespace elek::kafka {

template <typename T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*destroy)(T*)) {
  return {object, destroy};
}

inline auto partition_list(const std::string& topic, const Offsets& offsets) {
  auto list = owned(rd_kafka_topic_partition_list_new(0), rd_kafka_topic_partition_list_destroy);
  for (const auto& [partition, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

inline std::span<rd_kafka_topic_partition_t> entries_of(rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}

}  // namespace elek::kafka
