#include "run/folder_feed.h"

#include "base/hash.h"
#include "load/table_loader.h"

namespace elek {

bool FolderFeed::gather() {
  if (due_ || !polls_.take()) return due_;
  const FileSource& source = to_.table.settings.files;
  std::vector<SourceFile> files = source.folder->list().files;
  if (source.manifests) std::ranges::move(source.manifests->announced(), std::back_inserter(files));
  std::uint64_t looks = 0;
  for (const SourceFile& file : files)
    looks += hash_of(file.name + '\0' + file.stamp + std::to_string(file.modified));

  const bool decided =
      !result_.holds.empty() &&
      ledger::stopped_batches(*to_.store.read(), to_.table.entry.id).size() != result_.holds.size();
  if (std::exchange(looks_, looks) != looks || decided) {
    retries_.reset();
    changed = changed || decided;
  }
  const bool numbers_overdue =
      to_.table.settings.sequence && result_.holds.empty() &&
      ledger::has_overdue_numbers(*to_.store.read(), to_.table.entry.id, to_.table.wall(now()));
  return due_ = retries_.due() || numbers_overdue || (result_.holds.empty() && result_.batches.waiting != 0);
}

void FolderFeed::commit() {
  const auto state = [&] {
    return std::tuple(result_.counts, result_.holds.size(), result_.batches.committed);
  };
  const auto before = state();
  result_.forget_unsettled();
  load_files(to_, {}, result_);
  changed = changed || state() != before;
  retries_.wait();
  due_ = false;
  ++passes_;
}

std::function<bool()> FolderFeed::mark() {
  due_ = true;
  return [this, passes = passes_] { return passes_ > passes && result_.batches.waiting == 0; };
}

}  // namespace elek
