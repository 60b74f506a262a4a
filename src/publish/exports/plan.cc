#include "publish/exports/plan.h"

#include <map>
#include <ranges>

namespace elek::lake {
namespace {

// Files that can only be replaced together.
struct FileGroup {
  Extent extent;
  std::vector<const DataFile*> files;
  std::int64_t bytes = 0;
  bool is_own = true;
  bool is_outdated = false;

  void absorb(const FileGroup& later) {
    extent.last = std::max(extent.last, later.extent.last);
    files.insert(files.end(), later.files.begin(), later.files.end());
    bytes += later.bytes;
    is_own = is_own && later.is_own;
    is_outdated = is_outdated || later.is_outdated;
  }
};

void join_groups(std::vector<FileGroup>& groups, const auto& belong_together) {
  std::vector<FileGroup> joined;
  for (FileGroup& group : groups) {
    if (!joined.empty() && belong_together(joined.back(), group)) {
      joined.back().absorb(group);
    } else {
      joined.push_back(std::move(group));
    }
  }
  groups = std::move(joined);
}

// A file is merged only with about as many bytes as it has, so a row is rewritten a few times in all.
void outdate_small_files(std::vector<FileGroup>& groups) {
  auto small = groups | std::views::reverse | std::views::take_while([](const FileGroup& group) {
                 return group.is_own && group.bytes < small_file_bytes;
               });
  if (std::cmp_less_equal(std::ranges::distance(small), small_files_max)) return;
  std::int64_t bytes = 0;
  for (std::size_t taken = 0; FileGroup& group : small) {
    if (++taken > small_files_max / 2 && group.bytes > bytes) return;
    bytes += group.bytes;
    group.is_outdated = true;
  }
}

using Partitions = std::map<Micros, std::vector<FileGroup>>;

Rewrite plan(Partitions partitions, bool merges) {
  Rewrite rewrite;
  for (std::vector<FileGroup>& groups : std::views::values(partitions)) {
    const auto may_share_a_file = [](const FileGroup& a, const FileGroup& b) {
      return a.is_outdated && b.is_outdated && a.bytes + b.bytes <= file_bytes_max;
    };
    std::ranges::sort(groups, {}, &FileGroup::extent);
    join_groups(groups,
                [](const FileGroup& a, const FileGroup& b) { return b.extent.first <= a.extent.last; });
    if (merges) outdate_small_files(groups);
    join_groups(groups, may_share_a_file);
    for (const FileGroup& group : groups) {
      if (!group.is_outdated) continue;
      rewrite.extents.push_back(group.extent);
      for (const DataFile* file : group.files) rewrite.dropped.insert(file->path);
    }
  }
  return rewrite;
}

}  // namespace

Rewrite plan_rewrite(std::span<const DataFile> files, const std::set<Slice>& changed) {
  Partitions partitions;
  for (const Slice& slice : changed)
    partitions[slice.partition].push_back(
        {.extent = {slice.partition, slice.batch, slice.batch}, .is_outdated = true});
  for (const DataFile& file : files)
    if (const auto found = partitions.find(file.extent.partition); found != partitions.end())
      found->second.push_back({file.extent, {&file}, file.bytes, file.is_own});
  return plan(std::move(partitions), false);
}

Rewrite plan_merge(std::span<const DataFile> files) {
  Partitions partitions;
  for (const DataFile& file : files)
    partitions[file.extent.partition].push_back({file.extent, {&file}, file.bytes, file.is_own});
  return plan(std::move(partitions), true);
}

}  // namespace elek::lake
