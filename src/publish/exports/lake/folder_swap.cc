#include "publish/exports/lake/folder_swap.h"

#include <fcntl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <sys/xattr.h>
#include <cstdio>
#include <ranges>
#include "base/text.h"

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

// Its owner, mode and extended attributes, which have its ACLs. Readers may depend on any of them.
void copy_attributes(const fs::path& from, const fs::path& to) {
  const auto require = [&](auto result) {
    if (result < 0)
      throw fs::filesystem_error("cannot copy attributes", from, {errno, std::generic_category()});
    return static_cast<std::size_t>(result);
  };
  struct stat status{};
  require(::stat(from.c_str(), &status));
  require(::chown(to.c_str(), status.st_uid, status.st_gid));
  require(::chmod(to.c_str(), status.st_mode & ALLPERMS));
  const auto names_size = ::listxattr(from.c_str(), nullptr, 0);
  if (names_size <= 0) return;
  std::string names(static_cast<std::size_t>(names_size), '\0');
  names.resize(require(::listxattr(from.c_str(), names.data(), names.size())));
  for (const std::string_view part : split(names, '\0')) {
    const std::string name(part);
    if (name.empty()) continue;
    std::string value(require(::getxattr(from.c_str(), name.c_str(), nullptr, 0)), '\0');
    value.resize(require(::getxattr(from.c_str(), name.c_str(), value.data(), value.size())));
    require(::setxattr(to.c_str(), name.c_str(), value.data(), value.size(), 0));
  }
}

void make_twin(const fs::path& folder, const fs::path& twin) {
  fs::create_directory(twin);
  copy_attributes(folder, twin);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path copy = twin / entry.path().filename();
    entry.is_directory() && !entry.is_symlink() ? make_twin(entry.path(), copy)
                                                : fs::create_hard_link(entry.path(), copy);
  }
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
  make_twin(live, twin);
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
