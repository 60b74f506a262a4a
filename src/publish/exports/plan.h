// Which files of an export to write anew. It does no I/O.
#pragma once

#include <span>

#include "base/resources.h"
#include "types/slices.h"

namespace elek::lake {

// The rows that the batches from `first` to `last` have in one partition.
struct Extent {
  Micros partition = 0;
  std::int64_t first = 0;
  std::int64_t last = 0;

  auto operator<=>(const Extent&) const = default;
};

// Files whose extents overlap have, between them, each row of those extents once.
struct DataFile {
  std::string path;
  Extent extent;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  bool is_own = true;  // else another program has compacted elek's files into it
};

constexpr std::int64_t file_bytes_max = 128 * mebibyte;
constexpr std::int64_t small_file_bytes = file_bytes_max / 4;
constexpr std::size_t small_files_max = 7;  // at the end of a partition

struct Rewrite {
  std::vector<Extent> extents;
  std::set<std::string> dropped;  // paths
};

// The files that hold a changed slice go.
Rewrite plan_rewrite(std::span<const DataFile> files, const std::set<Slice>& changed);
// Small files that have piled up go. It is a step of its own, so that readers can tell new rows from moved
// ones.
Rewrite plan_merge(std::span<const DataFile> files);

}  // namespace elek::lake
