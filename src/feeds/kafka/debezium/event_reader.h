#pragma once

#include "feeds/kafka/debezium/fields.h"
#include "feeds/kafka/debezium/log_position.h"
#include "feeds/kafka/message_decoder.h"
#include "read/extract/extract.h"
#include "spec/input.h"

namespace elek::debezium {

// Turns change events into the rows of an extract, whose lines count from 1.
class EventReader {
 public:
  struct Event {
    enum class Kind : std::uint8_t { change, tombstone, truncate, other };
    Kind kind = Kind::other;
    LogPosition position;
    std::int64_t offset = 0;
  };

  EventReader(MessageDecoder& decoder, const Input& input, std::string topic_id)
      : decoder_(decoder), input_(input), topic_id_(std::move(topic_id)) {}

  // Adds a row with its event, and any column that it is the first to have. A change of the key is two.
  void add(const Message& message, Extract& rows, std::vector<Event>& events);

 private:
  // An object's members, and its type if it came with a schema.
  struct Record {
    std::vector<JsonMember> members;
    const FieldType* type = nullptr;
    bool has_doubtful_nulls = false;
  };

  // Each throws an Error of kind `input` if the message cannot be read.
  Record open(const Message& message, MessageDecoder::Part part);
  std::vector<JsonMember> members_of(const JsonMember* object);
  Event read_event(const Message& message, Extract& rows);
  void add_update(const Message& message, Record row, const Record& before, Extract& rows);
  std::string cells_of(const Record& row, Extract::Op op, Extract& rows);
  [[nodiscard]] bool is_of_key(const JsonMember& member) const;
  // How the source's primary key, which is the message's, stands to the table's. Unless it is `other`, a
  // change of the table's key comes as a deletion and an insert.
  enum class SourceKey : std::uint8_t { same, wider, other };
  SourceKey source_key(const Message& message);
  [[nodiscard]] std::string row_identity(const Message& message);
  [[nodiscard]] bool may_be_left_out(const JsonMember& member, const FieldType* type) const;
  std::size_t column_for(const JsonMember& member, const FieldType* type, Extract& rows);
  // For a value without a schema.
  [[nodiscard]] bool is_in_doubt(const JsonMember& member) const;

  MessageDecoder& decoder_;
  const Input& input_;
  std::string topic_id_;
  const std::set<std::size_t> key_ = input_.sources_of_key();
  std::optional<SourceKey> source_key_;
  std::map<std::uint64_t, FieldType> types_;  // by a hash of the schema
  std::map<std::string, std::size_t, std::less<>> columns_;
  Chunk texts_;
  CellLine line_;
};

}  // namespace elek::debezium
