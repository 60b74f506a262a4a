#pragma once

#include <simdjson.h>

#include <string_view>

namespace elek::tap {

// A line of a tap's output. It lives until the next one is read.
struct Message {
  enum class Type : std::uint8_t {
    record,
    schema,
    state,
    activate_version,
    batch,
    other,          // one that elek has no use for
    stray,          // no message at all
    broken_record,  // its stream is empty if that cannot be told
  };

  Type type = Type::stray;
  std::string_view stream;
  std::string_view body;     // the JSON of a record or state
  std::string_view version;  // JSON
};

class MessageParser {
 public:
  // SIMDJSON_PADDING bytes behind the line must be readable. A record's own JSON is not checked here.
  Message parse(std::string_view line);
  // The JSON of one member of a record; empty if it is missing, null or "".
  std::string_view field(std::string_view record, std::string_view name);

 private:
  bool parse_object(std::string_view line, Message& message);

  simdjson::ondemand::parser lines_;
  simdjson::ondemand::parser records_;
  std::string padded_;
};

}  // namespace elek::tap
