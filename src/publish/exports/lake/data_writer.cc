#include "publish/exports/lake/data_writer.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <parquet/metadata.h>

#include <ranges>
#include "base/interrupt.h"
#include "read/arrow/rows.h"

namespace elek::lake {
namespace {

Value event_at(const arrow::Array& times, std::int64_t row) {
  if (times.IsNull(row)) return {};
  return Value::exact(times.type_id() == arrow::Type::DATE32 ? times.data()->GetValues<std::int32_t>(1)[row]
                                                             : times.data()->GetValues<std::int64_t>(1)[row]);
}

std::size_t bytes_of(const arrow::RecordBatch& batch) {
  return static_cast<std::size_t>(value_of(arrow::util::ReferencedBufferSize(batch)));
}

}  // namespace

std::vector<Column> exported_columns(const Subject& subject, const ExportSettings& settings) {
  std::vector<Column> columns = subject.columns;
  for (Column& column : columns)
    if (column.type.kind == Kind::json || (column.type.kind == Kind::time && settings.time_as_text))
      column.type = {Kind::text};
  return columns;
}

void read_exported(Statements& store, const std::string& from, const Subject& subject,
                   const std::vector<Column>& columns,
                   const std::function<void(const arrow::RecordBatch&)>& take) {
  // An adopted table may have narrower types.
  std::vector<std::string> typed;
  std::vector<std::string> plain;
  bool spells_times = false;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const Column& stored = subject.columns[column];
    const std::string name = "l." + quote_name(stored.name);
    typed.push_back(fmt::format("CAST({} AS {})", name, store.dialect().column_type(columns[column].type)));
    plain.push_back(std::ranges::contains(subject.uuids, stored.name) ? typed.back() : name);
    spells_times = spells_times || (stored.type.kind == Kind::time && stored.type != columns[column].type);
  }
  if (!spells_times &&
      store.select_arrow(fmt::format("SELECT {} FROM {}", fmt::join(typed, ", "), from), take))
    return;

  ArrowRows rows(columns);
  const auto take_rows = [&] {
    const auto batch = rows.take();
    // A query of SQLite's may give any bytes.
    if (!batch->ValidateFull().ok())
      throw Error(ErrorKind::usage,
                  "a column has bytes that are no text, or a number that its type cannot hold", {},
                  "cast it in the model's query");
    take(*batch);
  };
  std::vector<Value> spelt;
  std::vector<std::string> texts(columns.size());
  store.select(fmt::format("SELECT {} FROM {}", fmt::join(plain, ", "), from), types_of(subject.columns),
               [&](std::span<const Value> row) {
                 if (spells_times) {
                   spelt.assign(row.begin(), row.end());
                   for (std::size_t column = 0; column < row.size(); ++column)
                     if (subject.columns[column].type.kind == Kind::time && !row[column].is_null())
                       spelt[column] = Value::text(texts[column] = to_text(row[column], {Kind::time}));
                   row = spelt;
                 }
                 rows.add(row);
                 if (rows.bytes() > mebibyte) take_rows();
               });
  take_rows();
}

DataWriter::DataWriter(const Files& files, Owner& owner, const Subject& subject, const Request& request,
                       std::span<const int> field_ids)
    : files_(files),
      owner_(owner),
      subject_(subject),
      resources_(request.session.resources),
      columns_(exported_columns(subject, request.settings)) {
  arrow::FieldVector fields = ArrowRows(columns_).schema()->fields();
  for (std::size_t column = 0; column < field_ids.size(); ++column)
    fields[column] = fields[column]->WithMetadata(
        arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(field_ids[column])}));
  schema_ = arrow::schema(std::move(fields));
}

std::int64_t DataWriter::write(Statements& store, const RowQuery& query) {
  extent_ = {0, query.first, query.last};
  rows_ = 0;
  read_exported(store, query.from, subject_, columns_, std::bind_front(&DataWriter::take, this));
  hand_over(true);
  encoding_.get();
  return rows_;
}

void DataWriter::write_empty() {
  open({});
  close();
}

void DataWriter::take(const arrow::RecordBatch& batch) {
  stop_if_interrupted();
  arrow::ArrayVector arrays;
  for (int column = 0; column < batch.num_columns(); ++column)
    arrays.push_back(value_of(batch.column(column)->View(schema_->field(column)->type())));
  const std::optional<Window>& window = subject_.window;
  const auto partition_at = [&](std::int64_t row) {
    return window ? partition_of(*window, event_at(*arrays[window->column], row)) : 0;
  };
  const auto whole = arrow::RecordBatch::Make(schema_, batch.num_rows(), arrays);
  for (std::int64_t start = 0; start < batch.num_rows();) {
    const Micros partition = partition_at(start);
    if (partition != extent_.partition && rows_ != 0) hand_over(true);
    extent_.partition = partition;
    const std::int64_t end =
        *std::ranges::partition_point(std::views::iota(start, batch.num_rows()),
                                      [&](std::int64_t row) { return partition_at(row) == partition; });
    pending_bytes_ += bytes_of(*pending_.emplace_back(whole->Slice(start, end - start)));
    rows_ += end - std::exchange(start, end);
  }
  if (pending_bytes_ > resources_.sixteenths(1) / 4) hand_over(false);
}

void DataWriter::hand_over(bool ends_file) {
  if (encoding_.valid()) encoding_.get();
  pending_bytes_ = 0;
  encoding_ = std::async(resources_.workers() > 1 ? std::launch::async : std::launch::deferred,
                         &DataWriter::encode, this, std::exchange(pending_, {}), extent_, ends_file);
}

void DataWriter::encode(const arrow::RecordBatchVector& batches, const Extent& extent, bool ends_file) {
  if (!batches.empty()) {
    if (!writer_) open(extent);
    const auto batch = value_of(arrow::ConcatenateRecordBatches(batches, arrow::system_memory_pool()));
    require_ok(writer_->WriteRecordBatch(*batch));
    group_bytes_ += bytes_of(*batch);
  }
  if (!writer_) return;
  if (ends_file || value_of(stream_->Tell()) > file_bytes_max) return close();
  if (group_bytes_ < resources_.sixteenths(2)) return;
  group_bytes_ = 0;
  require_ok(writer_->NewBufferedRowGroup());
}

void DataWriter::open(const Extent& extent) {
  file_ = {owner_.path_for(extent), extent};
  stream_ = files_.create(file_.path);
  group_bytes_ = 0;
  parquet::WriterProperties::Builder properties;
  properties.memory_pool(arrow::system_memory_pool())
      ->compression(arrow::Compression::ZSTD)
      ->enable_store_decimal_as_integer()
      ->max_row_group_length(4'000'000)
      ->write_batch_size(8192)
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  // A dictionary of numbers costs more time than it saves room, after compression.
  for (const Column& column : columns_)
    if (column.type.kind != Kind::text && column.type.kind != Kind::date)
      properties.disable_dictionary(column.name);
  writer_ = value_of(parquet::arrow::FileWriter::Open(
      *schema_, arrow::system_memory_pool(), stream_, properties.build(),
      parquet::ArrowWriterProperties::Builder().set_use_threads(resources_.workers() > 1)->build()));
}

void DataWriter::close() {
  const auto writer = std::move(writer_);
  require_ok(writer->Close());
  file_.rows = writer->metadata()->num_rows();
  file_.bytes = value_of(stream_->Tell());
  files_.finish(*stream_, file_.path);
  owner_.add(file_, *writer->metadata());
}

}  // namespace elek::lake
