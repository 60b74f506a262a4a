#include "feeds/tap/message.h"

#include <re2/re2.h>

#include "base/text.h"

namespace elek::tap {
namespace {

Message::Type message_type(std::string_view name) {
  using enum Message::Type;
  constexpr std::array<std::pair<std::string_view, Message::Type>, 5> types{
      {{"RECORD", record},
       {"STATE", state},
       {"SCHEMA", schema},
       {"ACTIVATE_VERSION", activate_version},
       {"BATCH", batch}}};
  for (const auto& [known, type] : types)
    if (name == known || equal_ignoring_case(name, known)) return type;
  return other;
}

}  // namespace

bool MessageParser::parse_object(std::string_view line, Message& message) {
  constexpr auto fine = simdjson::SUCCESS;
  simdjson::ondemand::document document;
  simdjson::ondemand::object object;
  if (lines_.iterate(line, line.size() + simdjson::SIMDJSON_PADDING).get(document) != fine ||
      document.get_object().get(object) != fine)
    return false;
  std::string_view type;
  std::string_view value;
  for (auto entry : object) {
    std::string_view key;
    if (entry.escaped_key().get(key) != fine) return false;
    std::string_view* text = key == "type" ? &type : key == "stream" ? &message.stream : nullptr;
    std::string_view* json = key == "record"    ? &message.body
                             : key == "value"   ? &value
                             : key == "version" ? &message.version
                                                : nullptr;
    if (text != nullptr && entry.value().get_string().get(*text) != fine) return false;
    if (json != nullptr && entry.value().raw_json().get(*json) != fine) return false;
  }
  if (type.empty() || !document.at_end()) return false;
  message.type = message_type(type);
  message.body = trim(message.type == Message::Type::state ? value : message.body);
  message.version = trim(message.version) == "null" ? "" : trim(message.version);
  if (message.type == Message::Type::record) return !message.body.empty() && !message.stream.empty();
  return message.type != Message::Type::state || !message.body.empty();
}

Message MessageParser::parse(std::string_view line) {
  static const RE2 record(R"re((?i)"type"\s*:\s*"record"|"record"\s*:)re", RE2::Latin1);
  static const RE2 stream(R"re("stream"\s*:\s*"([^"\\]*)")re", RE2::Latin1);
  if (Message message; parse_object(line, message)) return message;
  if (!RE2::PartialMatch(line, record)) return {};
  Message broken{Message::Type::broken_record};
  // Several in one line cannot be told apart.
  absl::string_view rest = line;
  for (absl::string_view name; RE2::FindAndConsume(&rest, stream, &name); broken.stream = name)
    if (!broken.stream.empty() && broken.stream != name) return {Message::Type::broken_record};
  return broken;
}

std::string_view MessageParser::field(std::string_view record, std::string_view name) {
  padded_.assign(record).append(simdjson::SIMDJSON_PADDING, ' ');
  simdjson::ondemand::document document;
  std::string_view json;
  if (records_.iterate(padded_.data(), record.size(), padded_.size()).get(document) != simdjson::SUCCESS ||
      document[name].raw_json().get(json) != simdjson::SUCCESS)
    return {};
  return trim(json) == "null" || trim(json) == "\"\"" ? "" : trim(json);
}

}  // namespace elek::tap
