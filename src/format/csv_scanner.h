#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/csv_grammar.h"
#include "schema/chunk.h"

namespace elek {

// What the header says about the records below it.
struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::size_t> columns;  // the contract's column for each field, or ColumnNames::none
  std::size_t column_count = 0;      // of the contract
  std::string header;                // as it was written
};

// Splits a chunk's bytes into rows and cells. Regular records go by the vector marks; any other
// goes to the grammar.
void scan_csv(Chunk& chunk, const CsvLayout& layout);

// The plain twin: every record goes to the grammar.
void scan_csv_plainly(Chunk& chunk, const CsvLayout& layout);

}  // namespace elek
