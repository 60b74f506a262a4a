#pragma once

#include "format/reader.h"
#include "load/session.h"

namespace elek {

// Sample files that belong to one table.
struct Samples {
  std::string table;
  std::string pattern;  // a glob that finds them and their like, from the pipeline's folder
  std::vector<std::string> files;
  std::vector<std::string> columns;  // in snake_case where that still matches the files' names
};

// Files with the same columns, or names that differ only in their digits, are one table.
std::vector<Samples> sort_samples(const std::vector<std::string>& files, const std::filesystem::path& folder,
                                  const ReadOptions& options, const Resources& resources);

// Scans a whole sample, a chunk at a time. A fault of the file is a usage Error.
Outline scan_sample(const std::string& name, const ColumnNames& columns, const ReadOptions& options,
                    const Resources& resources, const std::function<void(Chunk&)>& visit);

}  // namespace elek
