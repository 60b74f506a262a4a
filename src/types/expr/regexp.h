// Regular expressions in RE2's syntax, for expressions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace elek::regexp {

// Both throw a usage Error without a place.
int count_groups(std::string_view pattern);
void verify_replacement(std::string_view pattern, std::string_view replacement);

// Nothing if the pattern is not found, or the group takes no part in the first match.
std::optional<std::string_view> extract(std::string_view text, std::string_view pattern, int group);
// Every match. \1 is the first group, and \0 the match.
std::string replace(std::string_view text, std::string_view pattern, std::string_view replacement);

}  // namespace elek::regexp
