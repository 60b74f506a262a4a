#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace elek {

using TextTest = std::function<bool(std::string_view)>;

// An unanchored search for an ECMA-262 pattern, in time linear in the text. Patterns that need
// backtracking are refused with the reason.
std::expected<TextTest, std::string> compile_pattern(std::string_view pattern);

// The test for a string `format` such as email, if elek knows it.
std::optional<TextTest> string_format(std::string_view name);

}  // namespace elek
