#pragma once

#include <span>

#include "types/type.h"
#include "types/value.h"

namespace elek::postgres {

// A row must fit in one page.
constexpr std::size_t row_bytes_max = 8160;
// No value takes more of it, with its padding and its bit among the nulls.
constexpr std::size_t value_bytes_max = 28;

// What a row and elek's two columns take in their page, once long values have been moved out of it.
std::size_t row_bytes(std::span<const Value> row, std::span<const Type> types);

}  // namespace elek::postgres
