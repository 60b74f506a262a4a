#pragma once

#include "store/adbc/connection.h"

namespace elek::adbc {

// For a store that keeps columns and has no index: each block of rows is one join.
std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection, std::string_view table, const RowLayout& layout, std::size_t block_bytes);
// Appends a batch to the columns of its names. The others get their defaults.
void insert_by_name(Transaction& transaction, Connection& connection, const std::string& table, const std::shared_ptr<arrow::RecordBatch>& batch);

}  // namespace elek::adbc
