#pragma once

#include "feeds/kafka/message_decoder.h"
#include "read/json/json_rows.h"
#include "spec/input.h"

namespace elek {

// What is known of the keys of a topic's messages.
enum class TopicKeys : std::uint8_t { the_tables, unseen, others };

// Reads messages as rows, whose lines are their offsets. A tombstone is a row that has only its key.
class MessageReader final : public Reader {
 public:
  MessageReader(std::span<const Message> messages, MessageDecoder& decoder, const Input& input,
                const ColumnNames& names, const Resources& resources, TopicKeys keys = TopicKeys::the_tables);

  bool cut(Chunk& chunk) override;
  void scan(Chunk& chunk, std::size_t worker) override;
  [[nodiscard]] Outline outline() const override { return rows_.outline(); }

 private:
  // As a JSON object. It is empty if the key cannot be read.
  std::string key_of(const Message& tombstone);

  std::span<const Message> unread_;
  MessageDecoder& decoder_;
  const TableContract& contract_;
  JsonRows rows_;
  std::size_t chunk_bytes_;
  TopicKeys keys_;
};

}  // namespace elek
