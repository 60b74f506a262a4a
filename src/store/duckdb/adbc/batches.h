// Between elek's rows and Arrow's batches.
#pragma once

#include <memory>
#include <span>

#include "store/duckdb/adbc/connection.h"
#include "store/table_sql.h"

namespace arrow {
class Array;
}

namespace elek::adbc {

// Packed rows, with the columns _elek_batch and _elek_line .
std::shared_ptr<arrow::RecordBatch> batch_of(std::span<const StoredRow> rows, Slots slots);
// Rows one after another, as for LedgerPort::insert.
std::shared_ptr<arrow::RecordBatch> batch_of(SqlRow values, std::span<const std::string_view> columns);
std::shared_ptr<arrow::Array> numbers_from(std::int64_t first, std::int64_t count);
// Gives each row's first columns as `pack_row` would pack them, and the cells after those.
void visit_packed(const arrow::RecordBatch& batch, Slots slots,
                  const std::function<void(std::string_view, SqlRow)>& on_row);
// Gives cells as SQLite would.
void visit_rows(const arrow::RecordBatch& batch, const Transaction::OnRow& on_row);

}  // namespace elek::adbc
