// JSON text, handled without a parser.
#pragma once

#include <string>
#include <string_view>

namespace elek {

// Appends `text`, which must be valid UTF-8, as a JSON string.
void append_json_string(std::string& out, std::string_view text);

constexpr int document_nesting_max = 500;
// Copying or printing a parsed document takes stack for each level, so one from outside is asked this first.
bool is_nested_too_deeply(std::string_view json);

}  // namespace elek
