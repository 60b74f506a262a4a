// Arrow arrays as cells, and as JSON.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

#include "read/columns.h"
#include "types/chunk.h"

namespace elek {

// Typed values stay typed. Text is viewed where it lies, and anything nested becomes JSON.
// Lowers the chunk's text quality to that of the array.
void read_cells(const arrow::Array& array, Cells& cells, Chunk& chunk);

// A whole batch, from the chunk's `first_line` on. `columns` has the contract's for each of the batch's, and
// the batch must outlive the chunk's rows.
void scan_batch(const arrow::RecordBatch& batch, std::span<const std::size_t> columns, const Outline& outline,
                Chunk& chunk);

// How many of a batch's first rows make a chunk. A dictionary lets a few bytes stand for any number.
std::int64_t rows_for_a_chunk(const arrow::RecordBatch& batch);

// The type in which an array's values are kept without loss.
Type type_for(const arrow::Array& array);

void append_json(std::string& out, const arrow::Array& array, std::int64_t row);

}  // namespace elek
