#pragma once

#include <string>
#include <string_view>

namespace elek {

// Where a JSON document keeps its rows, as a source's `root`; empty if it is itself a row, or a list of them.
// `start` may be only the first part of the file.
std::string find_root(std::string_view start, bool is_paged);

}  // namespace elek
