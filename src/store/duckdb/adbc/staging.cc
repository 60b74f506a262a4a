#include "store/duckdb/adbc/staging.h"

#include <ranges>

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace elek::adbc {
namespace {

std::string names_in(const arrow::RecordBatch& batch) {
  const std::vector<std::string> names = batch.schema()->field_names();
  return fmt::format("{}", fmt::join(std::views::transform(names, quote_name), ", "));
}

}  // namespace

std::string Staging::put(const std::shared_ptr<arrow::RecordBatch>& batch) {
  const auto numbers = arrow::MakeArrayFromScalar(arrow::Int64Scalar(++batches_), batch->num_rows());
  if (!numbers.ok()) throw std::bad_alloc();
  const auto [table, is_new] =
      tables_.try_emplace(batch->schema()->ToString(), fmt::format("_elek_staged_{}", tables_.size()));
  connection_.ingest(table->second, *batch->AddColumn(0, "_elek_number", *numbers),
                     is_new ? Connection::Into::new_temporary : Connection::Into::temporary);
  return fmt::format("(SELECT {} FROM {} WHERE _elek_number = {}) AS s", names_in(*batch),
                     dialect_.temporary(table->second), batches_);
}

void Staging::insert(const std::string& table, const std::shared_ptr<arrow::RecordBatch>& batch) {
  connection_.query(fmt::format("INSERT INTO {} ({}) SELECT * FROM {}", table, names_in(*batch), put(batch)));
}

void Staging::clear() {
  for (const std::string& table : std::views::values(tables_))
    connection_.query("DROP TABLE " + dialect_.temporary(table));
  tables_.clear();
}

}  // namespace elek::adbc
