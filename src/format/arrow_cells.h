// Arrow arrays as cells, and as JSON.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

#include "schema/chunk.h"

namespace elek {

// Typed values stay typed. Text is viewed where it lies, and anything nested becomes JSON.
// Lowers the chunk's text quality to that of the array.
void read_cells(const arrow::Array& array, Cells& cells, Chunk& chunk);

void append_json(std::string& out, const arrow::Array& array, std::int64_t row);

}  // namespace elek
