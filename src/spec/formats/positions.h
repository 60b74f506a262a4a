// A source's `positions`, for files of fixed width.
#pragma once

#include "spec/input.h"

namespace elek {

// From left to right. Empty unless the source's format is fixed.
std::vector<Position> read_positions(const Setting& source);
// Throws a usage Error for a position that is no column's, or a required column that has none.
void require_columns_of_positions(const Setting& source, const Input& input);

}  // namespace elek
