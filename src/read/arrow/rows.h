#pragma once

#include <arrow/record_batch.h>
#include <arrow/table_builder.h>

#include "types/type.h"

namespace elek {

// Builds Arrow batches from typed rows.
class ArrowRows {
 public:
  explicit ArrowRows(std::vector<Column> columns);

  void add(std::span<const Value> row);
  // What was added since the last call.
  std::shared_ptr<arrow::RecordBatch> take();

  [[nodiscard]] std::shared_ptr<arrow::Schema> schema() const { return builder_->schema(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::vector<Column> columns_;
  std::unique_ptr<arrow::RecordBatchBuilder> builder_;
  std::size_t bytes_ = 0;
};

}  // namespace elek
