#include "source/kafka_survey.h"

#include <librdkafka/rdkafka.h>

#include "base/interrupt.h"
#include "source/kafka_owned.h"

namespace elek::kafka {

Surveyor::Surveyor(const Address& address, bool uncommitted) : Client(address) {
  connect(
      {}, !uncommitted ? nullptr : +[](rd_kafka_conf_t* configuration) {
        rd_kafka_conf_set(configuration, "isolation.level", "read_uncommitted", nullptr, 0);
      });
}

std::optional<Shape> Surveyor::describe() {
  const char* name = address().topic.c_str();
  const auto topics =
      owned(rd_kafka_TopicCollection_of_topic_names(&name, 1), rd_kafka_TopicCollection_destroy);
  const auto queue = owned(rd_kafka_queue_new(handle()), rd_kafka_queue_destroy);
  rd_kafka_DescribeTopics(handle(), topics.get(), nullptr, queue.get());

  auto answer = owned<rd_kafka_event_t>(nullptr, rd_kafka_event_destroy);
  const Micros patience =
      std::exchange(seems_down_, true) ? std::min(address().timeout, second) : address().timeout;
  for (const Micros deadline = steady_now() + patience; !answer;) {
    stop_if_interrupted();
    rd_kafka_poll(handle(), 0);
    stop_if_refused();
    answer.reset(rd_kafka_queue_poll(queue.get(), 50));
    if (!answer && steady_now() > deadline) throw failure(RD_KAFKA_RESP_ERR__TIMED_OUT);
  }
  seems_down_ = false;
  if (const rd_kafka_resp_err_t code = rd_kafka_event_error(answer.get())) throw failure(code);

  std::size_t count = 0;
  const rd_kafka_TopicDescription_t** found =
      rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(answer.get()), &count);
  if (count == 0) return std::nullopt;
  const rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_TopicDescription_error(found[0]));
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw failure(code);
  rd_kafka_TopicDescription_partitions(found[0], &count);
  return Shape{rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(found[0])),
               std::vector<Shape::Bounds>(count)};
}

std::optional<Shape> Surveyor::shape() {
  std::optional<Shape> shape = describe();
  if (!shape) return shape;
  for (const auto& [query, bound] : {std::pair(RD_KAFKA_OFFSET_BEGINNING, &Shape::Bounds::first),
                                     std::pair(RD_KAFKA_OFFSET_END, &Shape::Bounds::end)}) {
    Offsets asked;
    for (std::int32_t partition = 0; partition < std::ssize(shape->partitions); ++partition)
      asked[partition] = query;
    const auto list = partition_list(address().topic, asked);
    if (const rd_kafka_resp_err_t code =
            rd_kafka_offsets_for_times(handle(), list.get(), static_cast<int>(address().timeout / 1000)))
      throw failure(code);
    for (const rd_kafka_topic_partition_t& entry : entries_of(*list)) {
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR || entry.offset < 0)
        throw failure(entry.err != RD_KAFKA_RESP_ERR_NO_ERROR ? entry.err
                                                              : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
      shape->partitions[static_cast<std::size_t>(entry.partition)].*bound = entry.offset;
    }
  }
  return shape;
}

}  // namespace elek::kafka
