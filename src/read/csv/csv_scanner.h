#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "read/csv/csv_grammar.h"
#include "types/chunk.h"

namespace elek {

// What the header says about the records below it.
struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::size_t> columns;  // the contract's column for each field, or ColumnNames::none
  std::size_t column_count = 0;      // of the contract
  std::vector<std::string> names;    // any fields beyond these must be empty

  void set_names(std::vector<std::string> header);
  // A quick test that few values pass, and every name does.
  [[nodiscard]] bool may_be_a_name(std::string_view text) const {
    return !text.empty() &&
           ((name_sizes[static_cast<unsigned char>(text[0])] >> (text.size() % 64)) & 1U) != 0;
  }
  std::array<std::uint64_t, 256> name_sizes{};  // by first byte, in either letter case
};

// Splits a chunk's bytes into rows and cells. Regular records go by the vector marks; any other
// goes to the grammar.
void scan_csv(Chunk& chunk, const CsvLayout& layout);

// The plain twin: every record goes to the grammar.
void scan_csv_plainly(Chunk& chunk, const CsvLayout& layout);

}  // namespace elek
