// librdkafka asks the broker where a leader's epoch ended only when a consumer seeks with that epoch.
#include <re2/re2.h>

#include <set>

#include "base/interrupt.h"
#include "feeds/kafka/rdkafka/owned.h"

namespace elek::kafka {
namespace {

class TruncationProbe final : Client {
 public:
  TruncationProbe(const Address& address, const std::map<std::int32_t, ReadMark>& marks)
      : Client(address), marks_(marks) {
    // It never joins the group.
    connect({{"group.id", "elek-probe"}, {"fetch.wait.max.ms", "10"}, {"queued.min.messages", "1"}});
    rd_kafka_poll_set_consumer(handle());
  }

  Offsets run() {
    Offsets starts;
    for (const auto& [partition, mark] : marks_) starts[partition] = RD_KAFKA_OFFSET_END;
    const auto list = partition_list(address().topic, starts);
    if (const rd_kafka_resp_err_t code = rd_kafka_assign(handle(), list.get())) throw failure(code);
    hear_each([](const rd_kafka_message_t& /*message*/) {});  // a seek fails before the first fetch

    for (rd_kafka_topic_partition_t& entry : entries_of(*list)) {
      entry.offset = marks_.at(entry.partition).last_offset + 1;
      rd_kafka_topic_partition_set_leader_epoch(&entry, marks_.at(entry.partition).leader_epoch);
    }
    if (const auto error =
            owned(rd_kafka_seek_partitions(handle(), list.get(), static_cast<int>(address().timeout / 1000)),
                  rd_kafka_error_destroy))
      throw failure(rd_kafka_error_code(error.get()));
    for (const rd_kafka_topic_partition_t& entry : entries_of(*list))
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) throw failure(entry.err);

    Offsets found;
    hear_each([&](const rd_kafka_message_t& message) {
      if (const auto offset = divergence(message)) found[message.partition] = *offset;
    });
    return found;
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> divergence(const rd_kafka_message_t& message) const {
    if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR)
      return message.offset < marks_.at(message.partition).next ? std::optional(message.offset)
                                                                : std::nullopt;
    const std::string_view text = rd_kafka_message_errstr(&message);
    if (!text.contains("truncation")) return std::nullopt;
    std::int64_t offset = 0;
    if (!RE2::PartialMatch(text, R"(broker end offset is (\d+))", &offset))
      throw failure(message.err, std::string(text));
    return offset;
  }

  // Waits for the first word of each partition: a message, its end, or that the offset is not to be had.
  void hear_each(const auto& hear) {
    std::set<std::int32_t> heard;
    for (const Micros deadline = steady_now() + address().timeout; heard.size() < marks_.size();
         stop_if_interrupted()) {
      const auto message = owned(rd_kafka_consumer_poll(handle(), 50), rd_kafka_message_destroy);
      stop_if_refused();
      if (steady_now() > deadline) throw failure(RD_KAFKA_RESP_ERR__TIMED_OUT);
      constexpr std::array words{RD_KAFKA_RESP_ERR_NO_ERROR, RD_KAFKA_RESP_ERR__PARTITION_EOF,
                                 RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET, RD_KAFKA_RESP_ERR__LOG_TRUNCATION};
      if (message && std::ranges::contains(words, message->err) && heard.insert(message->partition).second)
        hear(*message);
    }
  }

  const std::map<std::int32_t, ReadMark>& marks_;
};

}  // namespace

Offsets find_truncations(const Address& address, const std::map<std::int32_t, ReadMark>& marks) {
  return TruncationProbe(address, marks).run();
}

}  // namespace elek::kafka
