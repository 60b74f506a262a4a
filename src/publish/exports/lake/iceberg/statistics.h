#pragma once

#include <parquet/metadata.h>

#include "publish/exports/lake/state.h"

namespace elek::lake::iceberg {

// The counts and bounds of a manifest's entry, by which readers skip the file.
Json statistics_of(const parquet::FileMetaData& file, std::span<const Column> columns,
                   std::span<const int> field_ids);

}  // namespace elek::lake::iceberg
