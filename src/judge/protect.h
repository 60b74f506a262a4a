#pragma once

#include "spec/input.h"
#include "types/chunk.h"

namespace elek {

// In a row from the table, someone may have typed a plain value over a hash.
bool is_a_hash(std::string_view text);

// Hashes and drops the columns of a judged chunk, which then has those of the stored table.
void protect(const Input& input, Chunk& chunk);

// Between cleaning and parsing. A carried value is then one like any other, unless it is protected.
void take_carried_cells(const Input& input, Chunk& chunk);

}  // namespace elek
