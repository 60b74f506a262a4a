#include "publish/exports/lake/folder_swap.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <ranges>

namespace elek::lake {
namespace {

namespace fs = std::filesystem;

fs::path twin_of(const fs::path& folder) {
  return folder.parent_path() / (".elek-twin-" + folder.filename().string());
}

void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

// The one partition's folder that changes, if it stays; or else empty, for the whole.
fs::path scope_of(const fs::path& folder, const FolderChange& change) {
  std::set<fs::path> parents;
  for (const fs::path& path : change.gone) parents.insert(path.parent_path());
  for (const fs::path& path : std::views::keys(change.linked)) parents.insert(path.parent_path());
  return parents.size() == 1 && !change.linked.empty() && is_directory(folder / *parents.begin())
             ? *parents.begin()
             : "";
}

}  // namespace

bool swap_in(const fs::path& folder, const FolderChange& change) try {
  const fs::path scope = scope_of(folder, change);
  const fs::path live = scope.empty() ? folder : folder / scope;
  const fs::path twin = twin_of(folder);
  if (is_symlink(live)) return false;
  const auto in_twin = [&](const fs::path& path) { return twin / (scope.empty() ? path : path.filename()); };
  fs::copy(
      live, twin,
      fs::copy_options::recursive | fs::copy_options::create_hard_links | fs::copy_options::copy_symlinks);
  for (const auto& [name, present] : change.linked) {
    fs::create_directories(in_twin(name).parent_path());
    fs::create_hard_link(folder / present, in_twin(name));
  }
  for (const fs::path& path : change.gone) {
    fs::remove(in_twin(path));
    ::rmdir(in_twin(path).parent_path().c_str());
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(twin))
    if (entry.is_directory()) sync_folder(entry.path());
  sync_folder(twin);
  const bool is_swapped = ::renameat2(AT_FDCWD, twin.c_str(), AT_FDCWD, live.c_str(), RENAME_EXCHANGE) == 0;
  sync_folder(live.parent_path());
  remove_twin(folder);
  return is_swapped;
} catch (const fs::filesystem_error&) {
  remove_twin(folder);
  return false;
}

void remove_twin(const fs::path& folder) {
  std::error_code ignored;
  fs::remove_all(twin_of(folder), ignored);
}

}  // namespace elek::lake
