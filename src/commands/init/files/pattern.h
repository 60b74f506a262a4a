#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace elek {

// What becomes of dates in other spellings than {date}'s, and of counters, where the names agree on them.
enum class Numbering : std::uint8_t { varies, stays };

// A glob that finds these files and tomorrow's, with {date} where each of them has one.
std::string pattern_for(const std::vector<std::string>& names, Numbering numbering);

// The name with a space for each date or counter, in any spelling.
std::string without_numbering(const std::string& name);

// Whether the name seems to have a date, however it is spelt.
bool seems_dated(const std::string& name);

}  // namespace elek
