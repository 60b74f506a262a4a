#pragma once

#include <arrow/type_fwd.h>
#include <parquet/arrow/writer.h>

#include <future>

#include "publish/exports/lake.h"
#include "publish/exports/lake/files.h"

namespace elek::lake {

// The subject's columns, with the types that they have in this export.
std::vector<Column> exported_columns(const Subject& subject, const ExportSettings& settings);

// Reads the rows that follow `FROM` as those columns.
void read_exported(Statements& store, const std::string& from, const Subject& subject,
                   const std::vector<Column>& columns,
                   const std::function<void(const arrow::RecordBatch&)>& take);

// Writes rows of the store as Parquet files, each within one partition. It compresses on other threads while
// it reads on.
class DataWriter {
 public:
  // Told of each file. Calls never overlap.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual std::string path_for(const Extent& extent) = 0;
    virtual void add(DataFile file, const parquet::FileMetaData& metadata) = 0;
  };

  // Iceberg knows columns by their `field_ids`.
  DataWriter(const Files& files, Owner& owner, const Subject& subject, const Request& request,
             std::span<const int> field_ids = {});

  std::int64_t write(Statements& store, const RowQuery& query);
  // A file that has only the columns.
  void write_empty();

 private:
  void take(const arrow::RecordBatch& batch);
  void hand_over(bool ends_file);
  void encode(const arrow::RecordBatchVector& batches, const Extent& extent, bool ends_file);
  void open(const Extent& extent);
  void close();

  const Files& files_;
  Owner& owner_;
  const Subject& subject_;
  const Resources& resources_;
  std::vector<Column> columns_;
  std::shared_ptr<arrow::Schema> schema_;

  Extent extent_;
  arrow::RecordBatchVector pending_;
  std::size_t pending_bytes_ = 0;
  std::int64_t rows_ = 0;

  // These belong to the thread that encodes.
  DataFile file_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::size_t group_bytes_ = 0;
  std::future<void> encoding_;
};

}  // namespace elek::lake
