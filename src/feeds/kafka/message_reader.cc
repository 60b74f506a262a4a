#include "feeds/kafka/message_reader.h"

#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

// What cutting found out, for scanning to set.
struct Findings {
  std::vector<Chunk::Malformed> malformed;
  std::vector<std::uint32_t> tombstones;
  std::vector<std::uint32_t> doubted;
};

}  // namespace

MessageReader::MessageReader(std::span<const Message> messages, MessageDecoder& decoder, const Input& input,
                             const ColumnNames& names, const Resources& resources, TopicKeys keys)
    : unread_(messages),
      decoder_(decoder),
      contract_(input.sent),
      rows_(names, resources.workers()),
      chunk_bytes_(resources.chunk_bytes),
      keys_(keys) {}

std::string MessageReader::key_of(const Message& tombstone) {
  constexpr auto part = MessageDecoder::Part::key;
  const std::string_view key = decoder_.decode(tombstone, part).value_or("");
  if (key.empty() || key.size() > mebibyte || !is_utf8(key)) return "{}";
  if (trim(key).starts_with('{') && key.contains('"')) return std::string(key);
  // Kafka Connect spells a record so when it is given the wrong converter.
  if (contract_.key.size() != 1 || key.starts_with("Struct{")) return "{}";

  const Column& column = contract_.fields[contract_.key[0]].column;
  std::string json = "{";
  append_json_string(json, column.name);
  json += ':';
  if (MessageDecoder::is_framed(tombstone, part) || (column.type.is_numeric() && is_json_number(key)) ||
      (key.size() > 1 && key.starts_with('"') && key.ends_with('"'))) {
    json += key;
  } else {
    append_json_string(json, key);
  }
  return json + '}';
}

bool MessageReader::cut(Chunk& chunk) {
  const std::size_t rows_max = Chunk::rows_fitting(contract_.fields.size());
  const auto found = std::make_shared<Findings>();
  chunk.decoded = found;
  chunk.bytes.clear();
  std::uint32_t row = 0;
  for (; row < unread_.size() && row < rows_max && chunk.bytes.size() < chunk_bytes_; ++row) {
    const Message& message = unread_[row];
    if (!message.value) {
      found->tombstones.push_back(row);
      // Another column's value is kept only in the envelope, so that no replay takes it for a key. A record
      // names its columns itself.
      const std::string key = keys_ == TopicKeys::others ? "{}" : key_of(message);
      const bool is_a_record =
          trim(decoder_.decode(message, MessageDecoder::Part::key).value_or("")).starts_with('{');
      if (keys_ == TopicKeys::others || (keys_ == TopicKeys::unseen && !is_a_record && key != "{}"))
        found->doubted.push_back(row);
      JsonRows::append_record(chunk.bytes, message.offset, key);
      continue;
    }
    const auto json = decoder_.decode(message, MessageDecoder::Part::value);
    if (!json) found->malformed.push_back({row, "the message cannot be read: " + json.error()});
    JsonRows::append_record(chunk.bytes, message.offset,
                            json.value_or(message.value->size() <= record_bytes_max ? *message.value : ""));
  }
  unread_ = unread_.subspan(row);
  chunk.rows_max = row;
  return row != 0;
}

void MessageReader::scan(Chunk& chunk, std::size_t worker) {
  rows_.scan_records(chunk, worker);
  const auto& found = *static_cast<const Findings*>(chunk.decoded.get());
  chunk.tombstones = found.tombstones;
  chunk.doubted_tombstones = found.doubted;
  // Of two faults of one row, the first is told.
  chunk.malformed.insert(chunk.malformed.begin(), found.malformed.begin(), found.malformed.end());
}

}  // namespace elek
