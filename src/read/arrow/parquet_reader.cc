#include "read/arrow/parquet.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include <algorithm>
#include <deque>
#include <future>
#include <ranges>
#include <utility>

#include <arrow/array.h>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/arrow/cells.h"
#include "read/arrow/int96.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

// Keeps a failure of the disk apart from a fault of the file, which Arrow would report alike.
class ArrowFile final : public arrow::io::RandomAccessFile {
 public:
  ArrowFile(const File& file, arrow::MemoryPool& pool)
      : file_(file), pool_(pool), size_(static_cast<std::int64_t>(file.size())) {}

  arrow::Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t size, void* out) override {
    try {
      return file_.read(static_cast<std::uint64_t>(position),
                        {static_cast<char*>(out), static_cast<std::size_t>(size)});
    } catch (const Error& error) {
      outage = error;
      return arrow::Status::IOError(error.what());
    }
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t position, std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer,
                          arrow::AllocateResizableBuffer(std::clamp<std::int64_t>(size, 0, size_), &pool_));
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, ReadAt(position, buffer->size(), buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(count));
    return std::shared_ptr<arrow::Buffer>(std::move(buffer));
  }
  using RandomAccessFile::ReadAt;
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  // Parquet reads only by position.
  arrow::Result<std::int64_t> Read(std::int64_t /*size*/, void* /*out*/) override { return unused(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t /*size*/) override { return unused(); }
  arrow::Status Seek(std::int64_t /*position*/) override { return unused(); }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return unused(); }

  std::optional<Error> outage;

 private:
  static arrow::Status unused() { return arrow::Status::NotImplemented("reading in sequence"); }

  const File& file_;
  arrow::MemoryPool& pool_;
  std::int64_t size_;
};

// Counts only its own allocations against its limit.
struct BoundedPool {
  explicit BoundedPool(std::size_t bytes)
      : limit(static_cast<std::int64_t>(bytes)),
        counted(arrow::system_memory_pool()),
        capped(&counted, limit) {}

  std::int64_t limit;

  arrow::ProxyMemoryPool counted;
  arrow::CappedMemoryPool capped;
};

struct Decoded {
  std::shared_ptr<BoundedPool> pool;  // which must outlive the batch
  std::shared_ptr<arrow::RecordBatch> batch;
  std::int64_t first_line;
  std::uint64_t file_position;
};

void collect_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) collect_leaves(child, leaves);
}

// Such a column is read as places in its list of words, and no word is copied for each row.
bool has_few_words(const parquet::FileMetaData& metadata, int column) {
  constexpr std::int64_t list_bytes_max = 8 * kibibyte;
  if (!metadata.schema()->Column(column)->logical_type()->is_string() ||
      !metadata.schema()->GetColumnRoot(column)->is_primitive())
    return false;
  try {
    return std::ranges::all_of(std::views::iota(0, metadata.num_row_groups()), [&](int group) {
      const auto part = metadata.RowGroup(group)->ColumnChunk(column);
      return part->has_dictionary_page() &&
             part->data_page_offset() - part->dictionary_page_offset() <= list_bytes_max;
    });
  } catch (const parquet::ParquetException&) {
    return false;  // reading the column will say what is wrong
  }
}

class ParquetReader final : public Reader {
 public:
  explicit ParquetReader(const ReadRequest& request)
      : pool_(std::make_shared<BoundedPool>(std::max(request.resources.sixteenths(6), 2 * record_bytes_max))),
        file_(std::make_shared<ArrowFile>(request.file, pool_->capped)),
        file_size_(request.file.size()),
        column_count_(request.columns.size()),
        reads_ahead_(request.resources.workers() > 1 && file_size_ > mebibyte) {
    if (file_size_ == 0) throw empty_file();
    parquet::ReaderProperties properties(&pool_->capped);
    properties.enable_buffered_stream();
    properties.set_buffer_size(64 * kibibyte);
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties;
    arrow_properties.set_pre_buffer(false);
    arrow_properties.set_arrow_extensions_enabled(true);
    arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    verify(builder.Open(file_, properties));
    const auto metadata = builder.raw_reader()->metadata();
    for (int column = 0; column < metadata->num_columns(); ++column)
      arrow_properties.set_read_dictionary(column, has_few_words(*metadata, column));
    verify(builder.memory_pool(&pool_->capped)->properties(arrow_properties)->Build(&reader_));

    const auto& fields = reader_->manifest().schema_fields;
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const auto& field : fields) names.push_back(field.field->name());
    const std::vector<std::size_t> columns = request.columns.match(names, outline_);
    std::vector<std::size_t> wanted;
    for (std::size_t index = 0; index < fields.size(); ++index) {
      if (columns[index] == ColumnNames::none) continue;
      collect_leaves(fields[index], leaves_);
      columns_.push_back(columns[index]);
      wanted.push_back(index);
    }
    if (has_int96_nanos()) {
      arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::NANO);
      verify(builder.Open(file_, properties));
      verify(builder.properties(arrow_properties)->Build(&reader_));
    }
    for (const auto [place, index] : std::views::enumerate(wanted)) {
      const parquet::arrow::SchemaField& field = reader_->manifest().schema_fields[index];
      if (auto type = with_int96_in_utc(field, *metadata->schema()); !type->Equals(field.field->type()))
        instants_.emplace_back(place, std::move(type));
    }
    batch_rows_ = static_cast<std::int64_t>(Chunk::rows_fitting(column_count_));
  }

  bool cut(Chunk& chunk) override {
    if (ready_.empty()) {
      ready_ = coming_.valid() ? coming_.get() : decode_some();
      if (ready_.empty()) return false;
      // A page is decompressed in one go, for which the other threads should not have to wait.
      if (reads_ahead_ && pool_->counted.bytes_allocated() < pool_->limit / 4)
        coming_ = std::async(std::launch::async, &ParquetReader::decode_some, this);
    }
    chunk.first_line = ready_.front().first_line;
    chunk.file_position = ready_.front().file_position;
    Decoded& rest = ready_.front();
    const std::int64_t rows = rows_for_a_chunk(*rest.batch);
    const bool is_whole = rows >= rest.batch->num_rows();
    chunk.decoded =
        std::make_shared<const Decoded>(pool_, is_whole ? rest.batch : rest.batch->Slice(0, rows));
    if (is_whole) {
      ready_.pop_front();
    } else {
      rest.batch = rest.batch->Slice(rows);
      rest.first_line += rows;
    }
    return true;
  }

  void scan(Chunk& chunk, std::size_t /*worker*/) override {
    const arrow::RecordBatch& batch = *static_cast<const Decoded*>(chunk.decoded.get())->batch;
    scan_batch(batch, columns_, outline_, chunk);
  }

  [[nodiscard]] Outline outline() const override { return outline_; }

 private:
  bool has_int96_nanos() {
    try {
      return unit_for_int96(*reader_->parquet_reader(), leaves_) == arrow::TimeUnit::NANO;
    } catch (const parquet::ParquetException&) {
      return false;  // reading the column will say what is wrong
    }
  }

  std::deque<Decoded> decode_some() {
    const auto metadata = reader_->parquet_reader()->metadata();
    std::deque<Decoded> some;
    constexpr std::size_t batches_max = 32;
    while (group_ < metadata->num_row_groups()) {
      auto batch = next_batch();
      if (!batch) {
        ++group_;
        batches_.reset();
        given_ = 0;
        continue;
      }
      const std::int64_t first_line = std::exchange(line_, line_ + batch->num_rows());
      some.emplace_back(pool_, std::move(batch), first_line,
                        file_size_ * static_cast<std::uint64_t>(group_) /
                            static_cast<std::uint64_t>(metadata->num_row_groups()));
      if (some.size() == batches_max || pool_->counted.bytes_allocated() > pool_->limit / 4) return some;
    }
    if (line_ - 1 != metadata->num_rows())
      verify(arrow::Status::Invalid("it has other rows than it announces"));
    return some;
  }

  void verify(const arrow::Status& status) const {
    if (file_->outage) throw Error(*file_->outage);
    if (status.IsOutOfMemory())
      throw Error(ErrorKind::input, "a page or row of it does not fit the memory", {}, "raise --memory");
    if (!status.ok())
      throw Error(ErrorKind::input,
                  fmt::format("the Parquet file is cut short or corrupt ({})",
                              printable(status.message().substr(0, 200))),
                  {}, "have it sent again");
  }

  arrow::Status read_next(std::shared_ptr<arrow::RecordBatch>& batch) {
    BEGIN_PARQUET_CATCH_EXCEPTIONS
    if (!batches_) {
      reader_->set_batch_size(batch_rows_);
      ARROW_ASSIGN_OR_RAISE(batches_, reader_->GetRecordBatchReader({group_}, leaves_));
      read_ = 0;
    }
    ARROW_RETURN_NOT_OK(batches_->ReadNext(&batch));
    if (!batch) return arrow::Status::OK();
    ARROW_RETURN_NOT_OK(batch->Validate());
    for (const auto& [place, type] : instants_) {
      ARROW_ASSIGN_OR_RAISE(const auto column, batch->column(place)->View(type));
      ARROW_ASSIGN_OR_RAISE(batch,
                            batch->SetColumn(place, batch->schema()->field(place)->WithType(type), column));
    }
    return arrow::Status::OK();
    END_PARQUET_CATCH_EXCEPTIONS
  }

  // Nothing says how large a row group's values are once decoded. If a batch outgrows the pool, the
  // group is read again in smaller ones.
  std::shared_ptr<arrow::RecordBatch> next_batch() {
    for (;;) {
      std::shared_ptr<arrow::RecordBatch> batch;
      const arrow::Status status = read_next(batch);
      const bool too_large = status.IsOutOfMemory() || status.message().contains("Out of memory");
      if (too_large && batch_rows_ > 1) {
        batches_.reset();
        batch_rows_ = std::max<std::int64_t>(batch_rows_ / 16, 1);
        continue;
      }
      verify(too_large ? arrow::Status::OutOfMemory("") : status);
      if (!batch) return nullptr;
      read_ += batch->num_rows();
      if (read_ > given_) return batch->Slice(batch->num_rows() - (read_ - std::exchange(given_, read_)));
    }
  }

  std::shared_ptr<BoundedPool> pool_;
  std::shared_ptr<ArrowFile> file_;
  std::uint64_t file_size_;
  std::size_t column_count_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  Outline outline_;
  std::vector<int> leaves_;
  std::vector<std::size_t> columns_;  // the contract's, for each column of a batch
  std::vector<std::pair<int, std::shared_ptr<arrow::DataType>>> instants_;  // columns with INT96 in them
  std::int64_t batch_rows_ = 1;

  int group_ = 0;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::int64_t read_ = 0;   // rows of the group that `batches_` has read
  std::int64_t given_ = 0;  // and that chunks have been given
  std::int64_t line_ = 1;

  bool reads_ahead_;
  std::deque<Decoded> ready_;
  std::future<std::deque<Decoded>> coming_;  // last, as its destructor waits for a thread that uses the rest
};

}  // namespace

std::unique_ptr<Reader> open_parquet_reader(const ReadRequest& request) {
  return std::make_unique<ParquetReader>(request);
}

}  // namespace elek
