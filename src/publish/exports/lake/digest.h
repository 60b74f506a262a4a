// Sums of the hashes of rows, by which the audit compares an export's files with the store.
#pragma once

#include "publish/exports/lake.h"
#include "publish/exports/lake/files.h"

namespace elek::lake {

// Nothing if a file cannot be read as Parquet, or lacks a column.
std::optional<std::uint64_t> digest_files(const Files& files, const std::string& root,
                                          std::span<const DataFile> listed, const Subject& subject);
std::uint64_t digest_stored(Statements& store, const std::string& from, const Subject& subject,
                            const ExportSettings& settings);

}  // namespace elek::lake
