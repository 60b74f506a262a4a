#pragma once

#include "contract/contract.h"
#include "schema/chunk.h"

namespace elek {

// Whether a row, still as text, is a label such as "Total" with nothing beside it but numbers.
// With a text key and optional columns, such a row would pass every rule and double every sum.
bool is_totals_row(const Chunk& chunk, std::size_t row, const TableContract& table);

}  // namespace elek
