#pragma once

#include "read/csv/csv_scanner.h"
#include "read/reader.h"

namespace elek {

// From what Outline::header kept of a file.
CsvLayout layout_of_header(std::string_view header, bool has_quotes, const ColumnNames& columns,
                           Outline& outline);

}  // namespace elek
