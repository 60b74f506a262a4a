#include "base/json.h"

#include <fmt/format.h>

namespace elek {

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      out += '\\';
      out += c;
    } else if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

bool is_nested_too_deeply(std::string_view json) {
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < json.size() && depth <= document_nesting_max; ++at) {
    const char c = json[at];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += c == '\\' ? 1 : 0;
    } else {
      depth = std::max(depth + (c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0), 0);
    }
  }
  return depth > document_nesting_max;
}

}  // namespace elek
