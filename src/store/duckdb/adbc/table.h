#pragma once

#include "store/duckdb/adbc/staging.h"

namespace elek::adbc {

// For a store that keeps columns and has no index: each block of rows is one join.
// `updated_cells` counts those of the whole transaction.
std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection, Staging& staging,
                                      std::string_view table, const RowLayout& layout,
                                      std::size_t block_bytes, std::size_t& updated_cells);

}  // namespace elek::adbc
