#pragma once

#include "format/csv_scanner.h"
#include "format/reader.h"

namespace elek {

// The header is the line, and the delimiter the character, with which most of the contract's
// columns are found. Data never decides either.
std::unique_ptr<Reader> open_csv(const ReadRequest& request);

// From what Outline::header kept of a file.
CsvLayout layout_of_header(std::string_view header, const ColumnNames& columns, Outline& outline);

}  // namespace elek
