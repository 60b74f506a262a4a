#pragma once

#include <string_view>

namespace elek {

// Whether `saved` is what a spreadsheet makes of `original` when it merely opens and saves it: 0042
// as 42, a long code as 1.23E+15, or a time in the local style and without its seconds.
bool is_reformatted(std::string_view original, std::string_view saved);

}  // namespace elek
