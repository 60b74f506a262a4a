#pragma once

#include <string>
#include <vector>

namespace elek {

// A glob that finds these files and tomorrow's, with {date} where each of them has one.
std::string pattern_for(const std::vector<std::string>& names);

// The columns that folders such as region=north/ give a value.
std::vector<std::string> columns_in_path(const std::string& name);

// Whether the name seems to have a date, however it is spelt.
bool seems_dated(const std::string& name);

}  // namespace elek
