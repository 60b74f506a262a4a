#pragma once

#include "feeds/kafka/debezium/fields.h"
#include "feeds/kafka/debezium/log_position.h"
#include "feeds/kafka/message_decoder.h"
#include "read/extract/extract.h"
#include "spec/input.h"

namespace elek::debezium {

// Turns change events into the rows of an extract, whose lines are their offsets.
class EventReader {
 public:
  struct Event {
    enum class Kind : std::uint8_t { change, tombstone, truncate, other };
    Kind kind = Kind::other;
    LogPosition position;
  };

  EventReader(MessageDecoder& decoder, const Input& input, std::string topic_id)
      : decoder_(decoder), input_(input), topic_id_(std::move(topic_id)) {}

  // Adds one row, and any column that it is the first to have.
  Event add(const Message& message, Extract& rows);

 private:
  // An object's members, and its type if it came with a schema.
  struct Record {
    std::vector<JsonMember> members;
    const FieldType* type = nullptr;
  };

  // Each throws an Error of kind `input` if the message cannot be read.
  Record open(const Message& message, MessageDecoder::Part part);
  std::vector<JsonMember> members_of(const JsonMember* object);
  Event read_event(const Message& message, Extract& rows);
  void add_row(const Record& row, std::int64_t offset, Extract::Op op, Extract& rows);
  std::size_t column_for(const JsonMember& member, const FieldType* type, Extract& rows);
  // For a value without a schema.
  [[nodiscard]] bool is_in_doubt(const JsonMember& member) const;

  MessageDecoder& decoder_;
  const Input& input_;
  std::string topic_id_;
  std::map<std::uint64_t, FieldType> types_;  // by a hash of the schema
  std::map<std::string, std::size_t, std::less<>> columns_;
  Chunk texts_;
  CellLine line_;
};

}  // namespace elek::debezium
