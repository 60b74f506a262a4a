#pragma once

#include "read/reader.h"
#include "read/writer.h"

namespace elek {

std::unique_ptr<Reader> open_parquet_reader(const ReadRequest& request);
std::unique_ptr<Writer> open_parquet_writer(const std::filesystem::path& path, std::vector<Column> columns);

}  // namespace elek
