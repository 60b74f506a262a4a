// All that needs Arrow: Parquet, and tables in memory, which come and go by Arrow's C interface.
#pragma once

#include "base/io/module.h"
#include "read/reader.h"
#include "read/writer.h"

struct ArrowArrayStream;

namespace elek {

struct ArrowData;
using Data = std::shared_ptr<const ArrowData>;

struct ArrowModule {
  static constexpr std::string_view name = "arrow";
  static constexpr std::string_view purpose = "Parquet or a data frame";

  // A row's line is its number, from 1, and its raw form is JSON of the contract's columns.
  std::unique_ptr<Reader> (*open_parquet)(const ReadRequest& request);
  std::unique_ptr<Writer> (*open_parquet_writer)(const std::filesystem::path& path,
                                                 std::vector<Column> columns);

  // Reads the stream to its end, and releases it. `between` is called after each batch.
  Data (*import_data)(ArrowArrayStream* stream, const std::function<void()>& between);
  // It copies no value.
  void (*export_data)(const Data& data, ArrowArrayStream* stream);
  std::vector<Column> (*columns_of)(const ArrowData& data);
  // A row's line is its number, from 1.
  std::unique_ptr<Reader> (*open_data)(const Data& data, const ColumnNames& columns);
  // Sets `data` when it is finished.
  std::unique_ptr<Writer> (*open_data_writer)(Data& data, std::vector<Column> columns);
};

}  // namespace elek
