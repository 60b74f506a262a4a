#pragma once

#include "store/duckdb/adbc/staging.h"

namespace elek::adbc {

// For a store that keeps columns and has no index: each block of rows is one join.
std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection, Staging& staging,
                                      std::string_view table, const RowLayout& layout,
                                      std::size_t block_bytes);

}  // namespace elek::adbc
