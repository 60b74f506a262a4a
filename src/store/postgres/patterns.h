#pragma once

#include <string>
#include <string_view>

namespace elek::postgres {

// A pattern in RE2's syntax as one of PostgreSQL's, whose group 1 is the whole match. Throws a usage Error
// for what would mean something else there.
std::string translate_pattern(std::string_view pattern);
// A replacement for such a pattern.
std::string translate_replacement(std::string_view replacement);

}  // namespace elek::postgres
