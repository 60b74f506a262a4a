#include "feeds/kafka/key_evidence.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace elek {
namespace {

// The packed keys that can be read, by line.
class KeyCollector final : public ChunkSink {
 public:
  explicit KeyCollector(const RowLayout& layout) : key_(layout.key()) {}

  void begin() override {}
  void work(const Chunk& chunk, const Verdict& /*verdict*/, std::size_t /*slot*/,
            std::size_t /*worker*/) override {
    Buffer packed;
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (std::ranges::any_of(key_, [&](const RowLayout::Slot& slot) {
            return chunk.columns[slot.source].values[row].is_null();
          }))
        continue;
      char* start = packed.room(chunk.packed_size_max(row, key_));
      keys[chunk.origins[row].line] = {start, chunk.pack(start, row, key_)};
    }
  }
  void consume(std::size_t /*slot*/) override {}

  std::map<std::int64_t, std::string> keys;

 private:
  std::span<const RowLayout::Slot> key_;
};

std::map<std::int64_t, std::string> keys_in(std::span<const Message> messages, MessageDecoder& decoder,
                                            const Destination& to) {
  Resources alone = to.session.resources;
  alone.threads = 1;
  Report unread;
  Session quiet{alone, to.session.observer, unread};
  const BatchJudge judge(to.table.input, to.table.settings.subject.name, quiet);
  MessageReader reader(messages, decoder, to.table.settings.input, judge.names(), alone);
  KeyCollector collector(to.table.layout);
  judge.judge_rows(reader, "", 0, collector);
  return std::move(collector.keys);
}

}  // namespace

KeyEvidence KeyEvidence::in(std::span<const Message> messages, MessageDecoder& decoder,
                            const Destination& to) {
  constexpr std::size_t sample_size = 16;
  std::vector<const Message*> keyed;
  for (const Message& message : messages)
    if (message.key && message.value) keyed.push_back(&message);
  if (keyed.empty()) return {};
  std::vector<Message> sample;
  for (const Message* message :
       std::views::stride(keyed, static_cast<std::ptrdiff_t>((keyed.size() + sample_size - 1) / sample_size)))
    sample.push_back(*message);
  const auto of_rows = keys_in(sample, decoder, to);
  for (Message& message : sample) message.value.reset();
  auto of_messages = keys_in(sample, decoder, to);
  KeyEvidence evidence;
  for (const auto& [line, key] : of_rows) ++(of_messages[line] == key ? evidence.alike : evidence.unlike);
  return evidence;
}

void KeyEvidence::add_to(Profile::Topic& topic) const {
  constexpr std::int64_t counted_max = 200;  // so that a topic may change its keys
  topic.keys_alike += alike;
  topic.keys_unlike += unlike;
  if (topic.keys_alike + topic.keys_unlike <= counted_max) return;
  topic.keys_alike /= 2;
  topic.keys_unlike /= 2;
}

TopicKeys KeyEvidence::verdict(const Profile::Topic& topic) {
  return 10 * topic.keys_unlike > topic.keys_alike ? TopicKeys::others
         : topic.keys_alike != 0                   ? TopicKeys::the_tables
                                                   : TopicKeys::unseen;
}

}  // namespace elek
