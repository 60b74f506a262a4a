#pragma once

#include "format/csv_scanner.h"
#include "format/reader.h"

namespace elek {

// From what Outline::header kept of a file.
CsvLayout layout_of_header(std::string_view header, const ColumnNames& columns, Outline& outline);

}  // namespace elek
