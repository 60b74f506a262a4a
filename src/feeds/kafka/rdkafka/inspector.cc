#include <librdkafka/rdkafka.h>

#include "base/interrupt.h"
#include "feeds/kafka/rdkafka/owned.h"

namespace elek::kafka {
namespace {

class RdInspector final : public Inspector, Client {
 public:
  RdInspector(const Address& address, bool uncommitted);

  std::optional<Shape> shape() override;
  std::string topic_id() override { return describe().value_or(Shape{}).id; }
  std::expected<std::optional<Micros>, std::string> tombstone_life() override;
  Offsets truncations(const std::map<std::int32_t, ReadMark>& marks) override {
    return find_truncations(address(), marks);
  }

 private:
  std::unique_ptr<rd_kafka_event_t, void (*)(rd_kafka_event_t*)> await(rd_kafka_queue_t* queue);
  // Without the bounds.
  std::optional<Shape> describe();

  bool seems_down_ = false;  // so it is not waited for long, as other tables wait too
};

RdInspector::RdInspector(const Address& address, bool uncommitted) : Client(address) {
  connect(
      {}, !uncommitted ? nullptr : +[](rd_kafka_conf_t* configuration) {
        rd_kafka_conf_set(configuration, "isolation.level", "read_uncommitted", nullptr, 0);
      });
}

std::unique_ptr<rd_kafka_event_t, void (*)(rd_kafka_event_t*)> RdInspector::await(rd_kafka_queue_t* queue) {
  auto answer = owned<rd_kafka_event_t>(nullptr, rd_kafka_event_destroy);
  const Micros patience =
      std::exchange(seems_down_, true) ? std::min(address().timeout, second) : address().timeout;
  for (const Micros deadline = steady_now() + patience; !answer;) {
    stop_if_interrupted();
    rd_kafka_poll(handle(), 0);
    stop_if_refused();
    answer.reset(rd_kafka_queue_poll(queue, 50));
    if (!answer && steady_now() > deadline) throw failure(RD_KAFKA_RESP_ERR__TIMED_OUT);
  }
  seems_down_ = false;
  return answer;
}

std::expected<std::optional<Micros>, std::string> RdInspector::tombstone_life() {
  const auto topic = owned(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, address().topic.c_str()),
                           rd_kafka_ConfigResource_destroy);
  const auto queue = owned(rd_kafka_queue_new(handle()), rd_kafka_queue_destroy);
  rd_kafka_ConfigResource_t* asked = topic.get();
  rd_kafka_DescribeConfigs(handle(), &asked, 1, nullptr, queue.get());
  const auto answer = await(queue.get());
  if (rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return std::unexpected(rd_kafka_event_error_string(answer.get()));
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t** found =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count != 0 && rd_kafka_ConfigResource_error(found[0]) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return std::unexpected(rd_kafka_err2str(rd_kafka_ConfigResource_error(found[0])));
  const rd_kafka_ConfigEntry_t** entries =
      count != 0 ? rd_kafka_ConfigResource_configs(found[0], &count) : nullptr;
  std::map<std::string, std::string> settings;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count))
    if (const char* value = rd_kafka_ConfigEntry_value(entry))
      settings[rd_kafka_ConfigEntry_name(entry)] = value;
  if (!settings["cleanup.policy"].contains("compact") || settings["delete.retention.ms"].empty())
    return std::nullopt;
  return std::min<Micros>(std::stoll(settings["delete.retention.ms"]), latest_moment / 1000) * 1000;
}

std::optional<Shape> RdInspector::describe() {
  const char* name = address().topic.c_str();
  const auto topics =
      owned(rd_kafka_TopicCollection_of_topic_names(&name, 1), rd_kafka_TopicCollection_destroy);
  const auto queue = owned(rd_kafka_queue_new(handle()), rd_kafka_queue_destroy);
  rd_kafka_DescribeTopics(handle(), topics.get(), nullptr, queue.get());

  const auto answer = await(queue.get());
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

std::optional<Shape> RdInspector::shape() {
  const Micros asked_at = now();
  std::optional<Shape> shape = describe();
  if (!shape) return shape;
  shape->asked_at = asked_at;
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
      Shape::Bounds& bounds = shape->partitions[static_cast<std::size_t>(entry.partition)];
      bounds.*bound = entry.offset;
      bounds.leader_epoch = rd_kafka_topic_partition_get_leader_epoch(&entry);
    }
  }
  return shape;
}

}  // namespace

std::unique_ptr<Inspector> open_inspector(const Address& address, bool uncommitted) {
  return std::make_unique<RdInspector>(address, uncommitted);
}

}  // namespace elek::kafka
