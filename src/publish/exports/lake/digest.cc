#include "publish/exports/lake/digest.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <numeric>

#include "base/interrupt.h"
#include "base/quick_hash.h"
#include "publish/exports/lake/data_writer.h"

namespace elek::lake {
namespace {

std::string_view bytes_at(const arrow::Array& array, std::int64_t row) {
  if (array.type_id() == arrow::Type::BOOL)
    return static_cast<const arrow::BooleanArray&>(array).Value(row) ? "1" : "0";
  if (arrow::is_binary_like(array.type_id()))
    return static_cast<const arrow::BinaryArray&>(array).GetView(row);
  if (arrow::is_large_binary_like(array.type_id()))
    return static_cast<const arrow::LargeBinaryArray&>(array).GetView(row);
  const int width = array.type()->byte_width();
  if (width <= 0) return {};
  return {array.data()->GetValues<char>(1, (array.offset() + row) * width), static_cast<std::size_t>(width)};
}

std::uint64_t digest_arrays(const arrow::ArrayVector& columns) {
  stop_if_interrupted();
  std::vector<std::uint64_t> hashes(static_cast<std::size_t>(columns.at(0)->length()));
  for (const auto& column : columns)
    for (std::int64_t row = 0; std::uint64_t& hash : hashes) {
      const bool is_null = column->IsNull(row);
      const std::string_view bytes = is_null ? "" : bytes_at(*column, row);
      hash = XXH3_64bits_withSeed(bytes.begin(), bytes.size(), hash + (is_null ? 1 : 0));
      ++row;
    }
  return std::reduce(hashes.begin(), hashes.end());
}

}  // namespace

std::optional<std::uint64_t> digest_files(const Files& files, const std::string& root,
                                          std::span<const DataFile> listed, const Subject& subject) {
  std::uint64_t sum = 0;
  for (const DataFile& file : listed) {
    const auto reader = parquet::arrow::OpenFile(files.open(root + file.path), arrow::system_memory_pool());
    if (!reader.ok()) return std::nullopt;
    const auto batches = (*reader)->GetRecordBatchReader();
    if (!batches.ok()) return std::nullopt;
    for (const auto batch : **batches) {
      if (!batch.ok()) return std::nullopt;
      arrow::ArrayVector columns;
      for (const Column& column : subject.columns)
        if (!columns.emplace_back((*batch)->GetColumnByName(column.name))) return std::nullopt;
      sum += digest_arrays(columns);
    }
  }
  return sum;
}

std::uint64_t digest_stored(Statements& store, const std::string& from, const Subject& subject,
                            const ExportSettings& settings) {
  std::uint64_t sum = 0;
  read_exported(store, from, subject, exported_columns(subject, settings),
                [&](const arrow::RecordBatch& batch) { sum += digest_arrays(batch.columns()); });
  return sum;
}

}  // namespace elek::lake
