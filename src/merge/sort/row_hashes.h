#pragma once

#include <vector>

#include "merge/sort/repeats.h"
#include "types/chunk.h"

namespace elek {

// An entry for each row of a chunk, without a label. Rows whose packed keys, or compared columns, are
// equal get equal hashes of them. It goes by columns, so that no row waits for another's result.
void hash_rows(const Chunk& chunk, const RowLayout& layout, std::vector<RepeatFinder::Entry>& entries);

}  // namespace elek
