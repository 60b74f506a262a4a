#include "store/duckdb/adbc/staging.h"

#include <ranges>
#include <unordered_set>

#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>
#include <arrow/memory_pool.h>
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

constexpr const char* usual_settings = "RESET preserve_insertion_order; RESET disabled_compression_methods";

// Such a column gets a dictionary, and trying FSST on it would take a fifth of the append.
bool has_few_words(const std::shared_ptr<arrow::Array>& column) {
  constexpr std::int64_t sample = 4096;
  if (column->type_id() != arrow::Type::STRING) return true;
  std::unordered_set<std::string_view> words;
  for (std::int64_t index = 0; index < sample; ++index)
    words.insert(static_cast<const arrow::StringArray&>(*column).GetView(index * column->length() / sample));
  return std::ssize(words) <= sample / 4;
}

}  // namespace

std::string Staging::put(const std::shared_ptr<arrow::RecordBatch>& batch) {
  const auto numbers = arrow::MakeArrayFromScalar(arrow::Int64Scalar(++batches_), batch->num_rows(),
                                                  arrow::system_memory_pool());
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

void Staging::append(std::string table, std::shared_ptr<arrow::RecordBatch> batch) {
  // Each thread leaves a row group part empty, and DuckDB would write many such again.
  constexpr std::int64_t worth_threads = 60'000;
  if (batch->num_rows() < worth_threads) return connection_.ingest_behind(std::move(table), std::move(batch));
  std::string settings = "SET preserve_insertion_order = false";
  if (std::ranges::all_of(batch->columns(), has_few_words))
    settings += "; SET disabled_compression_methods = 'fsst'";
  has_changed_settings_ = true;
  connection_.ingest_behind(std::move(table), std::move(batch), std::move(settings), usual_settings);
}

void Staging::restore_settings() {
  if (has_changed_settings_) connection_.query(usual_settings);
}

void Staging::clear() {
  for (const std::string& table : std::views::values(tables_))
    connection_.query("DROP TABLE " + dialect_.temporary(table));
  tables_.clear();
}

}  // namespace elek::adbc
