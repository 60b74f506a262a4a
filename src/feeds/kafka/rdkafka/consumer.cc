#include "base/resources.h"
#include "feeds/kafka/rdkafka/owned.h"

namespace elek::kafka {
namespace {

Message::Bytes bytes_at(const void* start, std::size_t size) {
  return start != nullptr ? Message::Bytes({static_cast<const char*>(start), size}) : std::nullopt;
}

class RdConsumer final : public Consumer, Client {
 public:
  RdConsumer(const Address& address, const std::string& group, std::size_t memory);
  ~RdConsumer() override;

  void assign(const Offsets& starts, const Offsets& ends) override;
  [[nodiscard]] bool at_ends() const override;
  void join(const Offsets& starts) override;
  void gather(Micros wait, Limits limits) override;
  [[nodiscard]] bool reached(Limits limits) const override;
  [[nodiscard]] const std::map<std::int32_t, Messages>& gathered() const override { return gathered_; }
  Messages take_away(std::int32_t partition) override;
  void continue_at(std::int32_t partition, std::int64_t offset) override;
  [[nodiscard]] bool lost_its_place() const override { return lost_; }
  void mirror(const Offsets& offsets) override;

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

RdConsumer::RdConsumer(const Address& address, const std::string& group, std::size_t memory)
    : Client(address) {
  std::map<std::string, std::string> options{
      {"group.id", group},
      {"group.protocol", "classic"},
      {"check.crcs", "true"},
      {"fetch.wait.max.ms", "100"},
      {"fetch.queue.backoff.ms", "5"},
      {"fetch.max.bytes", std::to_string(std::max(memory / 8, mebibyte))},
      {"queued.max.messages.kbytes", std::to_string(std::clamp(memory / 2 / kibibyte, kibibyte, mebibyte))},
      {"queued.min.messages", std::to_string(std::clamp(memory / kibibyte, 1000UZ, 1'000'000UZ))},
      {"topic.metadata.refresh.interval.ms", "10000"}};
  // The newer protocol leaves these to the broker.
  if (const auto given = address.options.find("group.protocol");
      given == address.options.end() || given->second == "classic")
    options.insert({{"partition.assignment.strategy", "cooperative-sticky"},
                    {"session.timeout.ms", "10000"},
                    {"heartbeat.interval.ms", "1000"}});
  connect(std::move(options), [](rd_kafka_conf_t* configuration) {
    rd_kafka_conf_set_rebalance_cb(configuration, [](rd_kafka_t*, rd_kafka_resp_err_t code,
                                                     rd_kafka_topic_partition_list_t* list, void* self) {
      static_cast<RdConsumer*>(static_cast<Client*>(self))->rebalance(code, *list);
    });
  });
  rd_kafka_poll_set_consumer(handle());
}

// Leaving the group hands its partitions over at once. A broker that is down is not waited for.
RdConsumer::~RdConsumer() {
  const auto queue = owned(rd_kafka_queue_new(handle()), rd_kafka_queue_destroy);
  if (owned(rd_kafka_consumer_close_queue(handle(), queue.get()), rd_kafka_error_destroy)) return;
  for (const Micros deadline = now() + std::min(address().timeout, 3 * second);
       rd_kafka_consumer_closed(handle()) == 0 && now() < deadline;)
    owned(rd_kafka_consume_queue(queue.get(), 5), rd_kafka_message_destroy);
}

void RdConsumer::assign(const Offsets& starts, const Offsets& ends) {
  Offsets unread;
  for (const auto& [partition, offset] : starts) {
    gathered_.emplace(partition, offset);
    ends_[partition] = ends.contains(partition) ? ends.at(partition) : offset;
    if (offset < ends_[partition]) unread[partition] = offset;
  }
  if (const rd_kafka_resp_err_t code =
          rd_kafka_assign(handle(), partition_list(address().topic, unread).get()))
    throw failure(code);
}

bool RdConsumer::at_ends() const {
  return std::ranges::all_of(gathered_,
                             [&](const auto& lane) { return lane.second.next >= ends_.at(lane.first); });
}

void RdConsumer::join(const Offsets& starts) {
  starts_ = &starts;
  if (const rd_kafka_resp_err_t code = rd_kafka_subscribe(
          handle(),
          partition_list(address().topic, {{RD_KAFKA_PARTITION_UA, RD_KAFKA_OFFSET_INVALID}}).get()))
    throw failure(code);
}

void RdConsumer::rebalance(int code, rd_kafka_topic_partition_list_s& partitions) {
  const bool gains = code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  for (rd_kafka_topic_partition_t& entry : entries_of(partitions)) {
    if (gathered_.contains(entry.partition)) take_away(entry.partition);
    if (!gains) continue;
    entry.offset = starts_->contains(entry.partition) ? starts_->at(entry.partition) : 0;
    gathered_.emplace(entry.partition, entry.offset);
  }
  if (std::string_view(rd_kafka_rebalance_protocol(handle())) == "COOPERATIVE") {
    const auto change = gains ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign;
    if (owned(change(handle(), &partitions), rd_kafka_error_destroy)) lost_ = true;
  } else if (rd_kafka_assign(handle(), gains ? &partitions : nullptr) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    lost_ = true;
  }
}

void RdConsumer::take(const rd_kafka_message_s& message) {
  // The group takes an evicted member back by itself.
  if (message.err == RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED) return;
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && message.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    // After some errors librdkafka goes on behind the messages that it could not read.
    lost_ = true;
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return;  // a survey will find the gap
    throw failure(message.err, rd_kafka_message_errstr(&message));
  }
  const auto lane = gathered_.find(message.partition);
  if (lane == gathered_.end() || message.offset < lane->second.next) return;
  Messages& messages = lane->second;
  if (const auto end = ends_.find(message.partition); end != ends_.end() && message.offset >= end->second) {
    messages.next = std::max(messages.next, end->second);
    rd_kafka_pause_partitions(handle(), partition_list(address().topic, {*end}).get());
    return;
  }
  if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    messages.next = message.offset;  // past any marks of transactions
    return;
  }

  headers_.clear();
  if (rd_kafka_headers_t* headers = nullptr; rd_kafka_message_headers(&message, &headers) == 0) {
    const char* name = nullptr;
    const void* value = nullptr;
    for (std::size_t size = 0; rd_kafka_header_get_all(headers, headers_.size(), &name, &value, &size) == 0;)
      headers_.emplace_back(name, bytes_at(value, size));
  }
  const std::int64_t millis = rd_kafka_message_timestamp(&message, nullptr);
  const std::size_t before = messages.memory();
  messages.add({message.offset, millis < 0 ? now() : std::min(millis, latest_moment / 1000) * 1000,
                bytes_at(message.key, message.key_len), bytes_at(message.payload, message.len), headers_,
                rd_kafka_message_leader_epoch(&message)});
  ++held_.messages;
  held_.memory += messages.memory() - before;
}

bool RdConsumer::reached(Limits limits) const {
  return held_.messages >= limits.messages || held_.memory >= limits.memory;
}

void RdConsumer::gather(Micros wait, Limits limits) {
  while (!lost_ && !reached(limits)) {
    const auto message =
        owned(rd_kafka_consumer_poll(handle(), static_cast<int>(std::exchange(wait, 0) / 1000)),
              rd_kafka_message_destroy);
    if (!message) break;
    take(*message);
  }
  if (rd_kafka_fatal_error(handle(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR) lost_ = true;
  stop_if_refused();
}

Messages RdConsumer::take_away(std::int32_t partition) {
  Messages messages = std::move(gathered_.extract(partition).mapped());
  held_.messages -= messages.all().size();
  held_.memory -= messages.memory();
  return messages;
}

void RdConsumer::continue_at(std::int32_t partition, std::int64_t offset) {
  const std::int64_t reached = take_away(partition).next;
  gathered_.emplace(partition, offset);
  if (offset == reached) return;
  // Without a group, starting afresh is as cheap as a seek, and also wakes a partition that was at its end.
  lost_ = lost_ || starts_ == nullptr;
  if (lost_) return;
  const auto list = partition_list(address().topic, {{partition, offset}});
  if (owned(rd_kafka_seek_partitions(handle(), list.get(), 1000), rd_kafka_error_destroy) ||
      list->elems[0].err != RD_KAFKA_RESP_ERR_NO_ERROR)
    lost_ = true;
}

void RdConsumer::mirror(const Offsets& offsets) {
  Offsets own = offsets;
  std::erase_if(own, [&](const auto& entry) { return !gathered_.contains(entry.first); });
  if (!own.empty()) rd_kafka_commit(handle(), partition_list(address().topic, own).get(), 1);
}

}  // namespace

std::unique_ptr<Consumer> open_consumer(const Address& address, const std::string& group,
                                        std::size_t memory) {
  return std::make_unique<RdConsumer>(address, group, memory);
}

}  // namespace elek::kafka
