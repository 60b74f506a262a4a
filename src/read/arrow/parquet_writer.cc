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
#include "base/io/output_file.h"
#include "base/resources.h"
#include "base/unicode.h"
#include "read/arrow/parquet.h"
#include "read/arrow/rows.h"

namespace elek {

namespace {

void verify(const arrow::Status& status) {
  if (!status.ok())
    throw Error(ErrorKind::unavailable, printable(status.message()), {},
                "see that the disk has room, and run again");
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

class ParquetWriter final : public Writer {
 public:
  ParquetWriter(const std::filesystem::path& path, std::vector<Column> columns)
      : file_(path, has_secrets(columns)), rows_(std::move(columns)) {
    writer_ = take(parquet::arrow::FileWriter::Open(
        *rows_.schema(), arrow::system_memory_pool(), std::make_shared<ArrowOutput>(file_),
        parquet::WriterProperties::Builder().compression(arrow::Compression::ZSTD)->build()));
  }

  void write(std::span<const Value> row) override {
    rows_.add(row);
    if (rows_.bytes() > 16 * mebibyte) write_group();
  }

  void finish() override {
    if (rows_.bytes() != 0) write_group();
    verify(writer_->Close());
    file_.finish();
  }

 private:
  void write_group() {
    verify(writer_->NewRowGroup());
    const auto batch = rows_.take();
    for (const auto& column : batch->columns()) verify(writer_->WriteColumnChunk(*column));
  }

  OutputFile file_;
  ArrowRows rows_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};
}  // namespace

std::unique_ptr<Writer> open_parquet_writer(const std::filesystem::path& path, std::vector<Column> columns) {
  return std::make_unique<ParquetWriter>(path, std::move(columns));
}

}  // namespace elek
