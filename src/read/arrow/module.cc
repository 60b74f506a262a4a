#include "read/arrow_module.h"

#include <arrow/array/util.h>
#include <arrow/c/bridge.h>

#include <utility>
#include "base/unicode.h"
#include "read/arrow/cells.h"
#include "read/arrow/parquet.h"
#include "read/arrow/rows.h"

namespace elek {

struct ArrowData {
  std::shared_ptr<arrow::Schema> schema;
  arrow::RecordBatchVector batches;
};

namespace {

void blame_data(const arrow::Status& status) {
  if (!status.ok()) throw Error(ErrorKind::input, "the data cannot be read: " + printable(status.message()));
}

template <typename T>
T data_or_blame(arrow::Result<T> result) {
  blame_data(result.status());
  return std::move(result).ValueUnsafe();
}

class DataReader final : public Reader {
 public:
  DataReader(Data data, const ColumnNames& names)
      : data_(std::move(data)), rows_max_(static_cast<std::int64_t>(Chunk::rows_fitting(names.size()))) {
    const std::vector<std::size_t> columns = names.match(data_->schema->field_names(), outline_);
    for (std::size_t field = 0; field < columns.size(); ++field) {
      if (columns[field] == ColumnNames::none) continue;
      fields_.push_back(static_cast<int>(field));
      columns_.push_back(columns[field]);
    }
  }

  bool cut(Chunk& chunk) override {
    for (; batch_ < data_->batches.size(); ++batch_, row_ = 0) {
      if (row_ == data_->batches[batch_]->num_rows()) continue;
      auto slice = data_or_blame(data_->batches[batch_]->Slice(row_, rows_max_)->SelectColumns(fields_));
      slice = slice->Slice(0, rows_for_a_chunk(*slice));
      row_ += slice->num_rows();
      chunk.first_line = std::exchange(line_, line_ + slice->num_rows());
      chunk.decoded = slice;
      return true;
    }
    return false;
  }

  void scan(Chunk& chunk, std::size_t /*worker*/) override {
    scan_batch(*static_cast<const arrow::RecordBatch*>(chunk.decoded.get()), columns_, outline_, chunk);
  }

  [[nodiscard]] Outline outline() const override { return outline_; }

 private:
  Data data_;
  std::int64_t rows_max_;
  Outline outline_;
  std::vector<int> fields_;
  std::vector<std::size_t> columns_;
  std::size_t batch_ = 0;
  std::int64_t row_ = 0;
  std::int64_t line_ = 1;
};

class DataWriter final : public Writer {
 public:
  DataWriter(Data& target, std::vector<Column> columns) : target_(target), rows_(std::move(columns)) {}

  void write(std::span<const Value> row) override {
    rows_.add(row);
    if (rows_.bytes() > 64 * mebibyte) batches_.push_back(rows_.take());
  }

  void finish() override {
    batches_.push_back(rows_.take());
    target_ = std::make_shared<const ArrowData>(rows_.schema(), std::move(batches_));
  }

 private:
  Data& target_;
  ArrowRows rows_;
  arrow::RecordBatchVector batches_;
};

Data import_data(ArrowArrayStream* stream, const std::function<void()>& between) {
  const auto reader = data_or_blame(arrow::ImportRecordBatchReader(stream));
  ArrowData data{reader->schema()};
  while (auto batch = data_or_blame(reader->Next())) {
    blame_data(batch->Validate());
    data.batches.push_back(std::move(batch));
    between();
  }
  return std::make_shared<const ArrowData>(std::move(data));
}

void export_data(const Data& data, ArrowArrayStream* stream) {
  blame_data(arrow::ExportRecordBatchReader(
      data_or_blame(arrow::RecordBatchReader::Make(data->batches, data->schema)), stream));
}

std::vector<Column> columns_of(const ArrowData& data) {
  std::vector<Column> columns;
  for (const auto& field : data.schema->fields())
    columns.push_back({field->name(), type_for(*data_or_blame(arrow::MakeEmptyArray(field->type())))});
  return columns;
}

std::unique_ptr<Reader> open_data(const Data& data, const ColumnNames& columns) {
  return std::make_unique<DataReader>(data, columns);
}

std::unique_ptr<Writer> open_data_writer(Data& data, std::vector<Column> columns) {
  return std::make_unique<DataWriter>(data, std::move(columns));
}

}  // namespace

extern "C" const ArrowModule elek_module{open_parquet_reader, open_parquet_writer, import_data,
                                         export_data,         columns_of,          open_data,
                                         open_data_writer};

}  // namespace elek
