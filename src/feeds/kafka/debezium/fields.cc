#include "feeds/kafka/debezium/fields.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "types/spelling/conversion.h"
#include "types/spelling/number.h"

namespace elek::debezium {
namespace {

constexpr std::string_view decimal_meaning = "org.apache.kafka.connect.data.Decimal";

constexpr auto moments = std::to_array<std::pair<std::string_view, Typed>>({
    {"io.debezium.time.Date", {{Kind::date}}},
    {"io.debezium.time.Time", {{Kind::time}, 3}},
    {"io.debezium.time.MicroTime", {{Kind::time}, 6}},
    {"io.debezium.time.NanoTime", {{Kind::time}, 9}},
    {"io.debezium.time.Timestamp", {{Kind::timestamp}, 3, true}},
    {"io.debezium.time.MicroTimestamp", {{Kind::timestamp}, 6, true}},
    {"io.debezium.time.NanoTimestamp", {{Kind::timestamp}, 9, true}},
    {"org.apache.kafka.connect.data.Date", {{Kind::date}}},
    {"org.apache.kafka.connect.data.Time", {{Kind::time}, 3}},
    {"org.apache.kafka.connect.data.Timestamp", {{Kind::timestamp}, 3, true}},
});

FieldType type_of(const nlohmann::json& schema, std::size_t depth) {
  if (depth > nesting_max) throw Error(ErrorKind::input, "its schema is nested too deeply");
  FieldType type{schema.value("field", ""), schema.value("name", ""), schema.value("type", "") == "bytes"};
  if (type.meaning == decimal_meaning) {
    const nlohmann::json& scale = schema.at("parameters").at("scale");
    type.scale =
        scale.is_string() ? nlohmann::json::parse(scale.get<std::string>()).get<int>() : scale.get<int>();
  }
  if (schema.contains("items")) {
    const std::string items = schema["items"].value("type", "");
    const std::string& meaning = type.parts.emplace_back(type_of(schema["items"], depth + 1)).meaning;
    // Lists of text have a placeholder too, but look like those of enums and addresses, which have none.
    type.is_list_without_placeholder =
        !meaning.empty() || (items != "bytes" && items != "int32" && items != "int64");
  }
  for (const nlohmann::json& field : schema.value("fields", nlohmann::json::array()))
    type.parts.push_back(type_of(field, depth + 1));
  return type;
}

FieldType type_of(const avro::Node& node, std::size_t depth) {
  if (depth > 6) return {};
  if (node.form == avro::Form::choice) {
    const auto branch = std::ranges::find_if(
        node.parts, [](const avro::Node* part) { return part->form != avro::Form::null; });
    return branch != node.parts.end() ? type_of(**branch, depth) : FieldType{};
  }
  FieldType type{.meaning = node.typed ? "" : node.connect_name,
                 .is_bytes = node.form == avro::Form::bytes && !node.typed,
                 .scale = node.connect_scale};
  if (node.form == avro::Form::array) type.parts.push_back(type_of(*node.parts[0], depth + 1));
  // Avro does not tell small integers from others.
  type.is_list_without_placeholder = node.form == avro::Form::array;
  for (const avro::Member& member : node.members)
    type.parts.emplace_back(type_of(*member.type, depth + 1)).name = member.name;
  return type;
}

// JSON has them in base64, and Avro's decoder gives them as \x00ff.
std::optional<std::string> bytes_of(std::string_view text) {
  std::string bytes(text.size(), '\0');
  if (text.starts_with("\\x")) {
    bytes.resize((text.size() / 2) - 1);
    for (std::size_t index = 0; index < bytes.size(); ++index)
      std::from_chars(&text[2 + (2 * index)], &text[2 + (2 * index)] + 2,
                      reinterpret_cast<unsigned char&>(bytes[index]), 16);
    return bytes;
  }
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.begin()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) return std::nullopt;
  return bytes.substr(0, static_cast<std::size_t>(size - padding));
}

std::expected<std::string, std::string> spell_decimal(std::string_view text, int scale) {
  std::string bytes = bytes_of(text).value_or("");
  if (bytes.empty() || bytes.size() > 512 || std::abs(scale) > 20'000)
    return std::unexpected("is no decimal that elek can read");
  // Two's complement, which is negated and then divided by ten until nothing is left.
  const bool is_negative = (bytes[0] & 0x80) != 0;
  unsigned carry = 1;
  for (char& byte : std::views::reverse(bytes)) {
    if (!is_negative) break;
    carry += static_cast<unsigned char>(~byte);
    byte = static_cast<char>(std::exchange(carry, carry >> 8U));
  }
  std::string digits(static_cast<std::size_t>(std::max(-scale, 0)), '0');
  while (bytes.find_first_not_of('\0') != std::string::npos || std::ssize(digits) <= std::max(scale, 0)) {
    unsigned rest = 0;
    for (char& byte : bytes) {
      rest = (rest << 8U) | static_cast<unsigned char>(byte);
      byte = static_cast<char>(std::exchange(rest, rest % 10) / 10);
    }
    digits += static_cast<char>('0' + rest);
  }
  if (scale > 0) digits.insert(static_cast<std::size_t>(scale), ".");
  if (is_negative) digits += '-';
  return std::string(digits.rbegin(), digits.rend());
}

std::expected<std::string, std::string> spell_nested(const JsonMember& value, const FieldType& type) {
  const bool is_decimal = type.meaning == "io.debezium.data.VariableScaleDecimal";
  if (!is_decimal && (!value.json.starts_with('[') || type.parts.empty() ||
                      (type.parts[0].meaning.empty() && !type.parts[0].is_bytes)))
    return std::string(value.json);
  Chunk texts;
  std::vector<JsonMember> members;
  if (!split_json(value.json, texts, members)) return std::unexpected("is not valid JSON");
  if (is_decimal) {
    const auto scale = std::ranges::find(members, "scale", &JsonMember::key);
    const auto digits = std::ranges::find(members, "value", &JsonMember::key);
    int places = 0;
    if (scale == members.end() || digits == members.end() || digits->form != CellForm::string ||
        std::from_chars(scale->json.begin(), scale->json.end(), places).ptr != scale->json.end())
      return std::unexpected("is no decimal that elek can read");
    return spell_decimal(digits->value.text(), places);
  }
  std::string json;
  for (const JsonMember& element : members) {
    json += json.empty() ? '[' : ',';
    const auto text = element.value.is_null() ? "null" : spell_value(element, type.parts[0]);
    if (!text) return text;
    const bool is_bare = element.value.is_null() || type.parts[0].meaning.ends_with("Decimal") ||
                         (element.form != CellForm::string && *text == element.json);
    is_bare ? void(json += *text) : append_json_string(json, *text);
  }
  return json.empty() ? "[]" : json + ']';
}

}  // namespace

const FieldType* FieldType::field(std::string_view name) const {
  const auto found = std::ranges::find(parts, name, &FieldType::name);
  return found != parts.end() ? &*found : nullptr;
}

FieldType type_of_json_schema(std::string_view schema) {
  if (is_nested_too_deeply(schema)) throw Error(ErrorKind::input, "its schema is nested too deeply");
  try {
    return type_of(nlohmann::json::parse(schema), 0);
  } catch (const nlohmann::json::exception&) {
    throw Error(ErrorKind::input, "its schema is not one of Kafka Connect's");
  }
}

FieldType type_of_avro_schema(const avro::Node& schema) { return type_of(schema, 0); }

std::expected<std::string, std::string> spell_value(const JsonMember& value, const FieldType& type) {
  const std::string_view text = value.value.text();
  if (value.form == CellForm::nested) return spell_nested(value, type);
  if (value.form == CellForm::string && type.meaning == decimal_meaning)
    return spell_decimal(text, type.scale);
  // With binary.handling.mode at its default. The others send text.
  if (value.form == CellForm::string && type.is_bytes) {
    const auto bytes = bytes_of(text);
    return bytes ? std::expected<std::string, std::string>(bytes_text(*bytes))
                 : std::unexpected("is not base64");
  }
  const auto* moment =
      std::ranges::find(moments, type.meaning, [](const auto& known) { return known.first; });
  if (value.form != CellForm::number || moment == moments.end()) return std::string(text);
  std::int64_t number = 0;
  if (const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
      fault != std::errc() || end != text.end())
    return std::unexpected("is no whole number");
  if (number == 9'223'372'036'825'200'000 || number == -9'223'372'036'832'400'000)
    return number > 0 ? "infinity" : "-infinity";
  return spell(Value::exact(number), moment->second);
}

bool is_placeholder(const JsonMember& value) {
  static const std::string word = R"("__debezium_unavailable_value")";
  static const std::string base64 = R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")";
  static const std::string hex = "\"\\" + bytes_text(word.substr(1, word.size() - 2)) + '"';
  static const std::array spellings{
      word,
      '[' + word + ']',
      fmt::format("{{{0}:{0}}}", word),
      base64,
      '[' + base64 + ']',
      hex,
      '[' + hex + ']',
      std::string("[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,"
                  "97,108,117,101]"),
      std::string(R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])"),
      std::string(R"("{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}")")};
  return std::ranges::contains(spellings, value.json);
}

}  // namespace elek::debezium
