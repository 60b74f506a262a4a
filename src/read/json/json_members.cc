#include "read/json/json_members.h"

#include <simdjson.h>

#include "base/text.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

// `value` lies in `copy`, which has the bytes of `original`.
bool read_member(simdjson::ondemand::value value, std::string_view original, const Buffer& copy, Chunk& chunk,
                 JsonMember& member) {
  std::string_view text = trim(value.raw_json_token());
  const bool is_nested = text == "{" || text == "[";
  if (is_nested && value.raw_json().get(text) != simdjson::SUCCESS) return false;
  text = trim(text);
  member.json = original.substr(static_cast<std::size_t>(text.begin() - copy.view().begin()), text.size());
  member.value = text == "null" ? Value{} : Value::text(member.json);
  member.form = is_nested                           ? CellForm::nested
                : text == "true" || text == "false" ? CellForm::boolean
                                                    : CellForm::number;
  if (!text.starts_with('"'))
    return member.form != CellForm::number || text == "null" || is_json_number(text);
  member.form = CellForm::string;
  if (value.get_string().get(text) != simdjson::SUCCESS) return false;
  member.value =
      member.json.contains('\\') ? chunk.keep_text(text) : Value::text(member.json.substr(1, text.size()));
  return true;
}

}  // namespace

bool split_json(std::string_view json, Chunk& chunk, std::vector<JsonMember>& members) {
  thread_local simdjson::ondemand::parser parser;
  thread_local Buffer copy;  // for its padding
  copy.clear();
  copy.append(json);
  members.clear();
  simdjson::ondemand::document document;
  simdjson::ondemand::value value;
  if (parser.iterate(copy.data(), copy.size(), copy.size() + Buffer::padding).get(document) !=
      simdjson::SUCCESS)
    return false;
  const auto add = [&](std::string key) {
    return read_member(value, json, copy, chunk, members.emplace_back(std::move(key)));
  };
  if (json.starts_with('[')) {
    for (auto element : document.get_array())
      if (element.get(value) != simdjson::SUCCESS || !add(std::to_string(members.size()))) return false;
    return true;
  }
  for (auto field : document.get_object())
    if (std::string_view key; field.unescaped_key().get(key) != simdjson::SUCCESS ||
                              field.value().get(value) != simdjson::SUCCESS || !add(std::string(key)))
      return false;
  return true;
}

}  // namespace elek
