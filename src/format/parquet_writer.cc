#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>
#include <arrow/util/decimal.h>
#include <parquet/arrow/writer.h>
#include "base/error.h"
#include "base/output_file.h"
#include "base/resources.h"
#include "base/unicode.h"
#include "format/writer.h"

namespace elek {

namespace {

void verify(const arrow::Status& status) {
  if (!status.ok()) throw Error(ErrorKind::unavailable, printable(status.message()));
}

template <typename T>
T take(arrow::Result<T> result) {
  verify(result.status());
  return std::move(result).ValueUnsafe();
}

class ArrowOutput final : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(OutputFile& file) : file_(file) {}

  arrow::Status Write(const void* bytes, std::int64_t size) override {
    try {
      file_.write({static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
      return arrow::Status::OK();
    } catch (const Error& error) {
      return arrow::Status::IOError(error.describe());
    }
  }
  using OutputStream::Write;
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return file_.size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  OutputFile& file_;
};

std::shared_ptr<arrow::DataType> arrow_type(Type type) {
  switch (type.kind) {
    case Kind::boolean: return arrow::boolean();
    case Kind::integer: return arrow::int64();
    case Kind::real: return arrow::float64();
    case Kind::decimal: return arrow::decimal128(type.precision, type.scale);
    case Kind::date: return arrow::date32();
    case Kind::time: return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::timestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    default: return arrow::utf8();
  }
}

arrow::Status append(arrow::ArrayBuilder& builder, Value value, Kind kind) {
  if (value.is_null()) return builder.AppendNull();
  switch (kind) {
    case Kind::boolean: return static_cast<arrow::BooleanBuilder&>(builder).Append(value.integer() != 0);
    case Kind::integer: return static_cast<arrow::Int64Builder&>(builder).Append(value.integer());
    case Kind::real: return static_cast<arrow::DoubleBuilder&>(builder).Append(value.real());
    case Kind::decimal:
      return static_cast<arrow::Decimal128Builder&>(builder).Append(arrow::Decimal128(
          static_cast<std::int64_t>(value.exact() >> 64), static_cast<std::uint64_t>(value.exact())));
    case Kind::date:
      return static_cast<arrow::Date32Builder&>(builder).Append(static_cast<std::int32_t>(value.integer()));
    case Kind::time: return static_cast<arrow::Time64Builder&>(builder).Append(value.integer());
    case Kind::timestamp: return static_cast<arrow::TimestampBuilder&>(builder).Append(value.integer());
    default: return static_cast<arrow::StringBuilder&>(builder).Append(value.text());
  }
}

class ParquetWriter final : public Writer {
 public:
  ParquetWriter(const std::filesystem::path& path, std::vector<Column> columns)
      : file_(path), columns_(std::move(columns)) {
    arrow::FieldVector fields;
    for (const Column& column : columns_)
      fields.push_back(arrow::field(column.name, arrow_type(column.type)));
    const auto schema = arrow::schema(fields);
    rows_ = take(arrow::RecordBatchBuilder::Make(schema, arrow::system_memory_pool(), 16));
    writer_ = take(parquet::arrow::FileWriter::Open(
        *schema, arrow::system_memory_pool(), std::make_shared<ArrowOutput>(file_),
        parquet::WriterProperties::Builder().compression(arrow::Compression::ZSTD)->build()));
  }

  void write(std::span<const Value> row) override {
    for (std::size_t index = 0; index < row.size(); ++index) {
      const Type type = columns_[index].type;
      verify(append(*rows_->GetField(static_cast<int>(index)), row[index], type.kind));
      bytes_ += sizeof(Value) +
                (type.storage() == Storage::text && !row[index].is_null() ? row[index].text().size() : 0);
    }
    if (bytes_ > 16 * mebibyte) write_group();
  }

  void finish() override {
    if (bytes_ != 0) write_group();
    verify(writer_->Close());
    file_.finish();
  }

 private:
  void write_group() {
    verify(writer_->NewRowGroup());
    const auto batch = take(rows_->Flush());
    for (const auto& column : batch->columns()) verify(writer_->WriteColumnChunk(*column));
    bytes_ = 0;
  }

  OutputFile file_;
  std::vector<Column> columns_;
  std::unique_ptr<arrow::RecordBatchBuilder> rows_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::size_t bytes_ = 0;
};
}  // namespace

std::unique_ptr<Writer> open_parquet_writer(const std::filesystem::path& path, std::vector<Column> columns) {
  return std::make_unique<ParquetWriter>(path, std::move(columns));
}

}  // namespace elek
