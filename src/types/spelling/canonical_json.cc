#include "types/spelling/canonical_json.h"

#include <map>

#include <simdjson.h>
#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

namespace json = simdjson::ondemand;

std::string spell(json::value value, NullMembers nulls, std::size_t depth) {
  if (depth > nesting_max) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const json::json_type type = value.type();
  std::string out;
  if (type == json::json_type::array) {
    for (auto element : value.get_array())
      out += (out.empty() ? "" : ",") + spell(element.value(), nulls, depth + 1);
    return '[' + out + ']';
  }
  if (type == json::json_type::object) {
    std::map<std::string, std::string> members;
    for (auto field : value.get_object()) {
      const std::string name(field.unescaped_key().value());
      members[name] = spell(field.value().value(), nulls, depth + 1);
    }
    for (const auto& [name, text] : members) {
      if (nulls == NullMembers::left_out && text == "null") continue;
      append_json_string(out += out.empty() ? "" : ",", name);
      out += ':' + text;
    }
    return '{' + out + '}';
  }
  if (type != json::json_type::string) return canonical_number(trim(value.raw_json_token()));
  append_json_string(out, value.get_string());
  return out;
}

}  // namespace

std::string canonical_json(std::string_view text, NullMembers nulls) {
  thread_local json::parser parser;
  // simdjson has a single value only as an item.
  const bool is_single = !text.starts_with('{') && !text.starts_with('[');
  const simdjson::padded_string padded =
      is_single ? simdjson::padded_string('[' + std::string(text) + ']') : simdjson::padded_string(text);
  try {
    json::document document = parser.iterate(padded);
    const std::string spelt = spell(document.get_value(), nulls, 1);
    return is_single ? spelt.substr(1, spelt.size() - 2) : spelt;
  } catch (const simdjson::simdjson_error&) {
    return std::string(text);
  }
}

}  // namespace elek
