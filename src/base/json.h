// Writing JSON by hand, for the paths that do it once per row.
#pragma once

#include <string>
#include <string_view>

namespace elek {

// Appends `text`, which must be valid UTF-8, as a JSON string.
void append_json_string(std::string& out, std::string_view text);

}  // namespace elek
