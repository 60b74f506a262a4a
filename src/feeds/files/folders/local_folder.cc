#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <csignal>
#include "base/error.h"
#include "base/unicode.h"
#include "feeds/files/folders/folder.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

Micros micros(const timespec& time) { return (time.tv_sec * second) + (time.tv_nsec / 1000); }

bool is_absent(std::error_code code) {
  return code == std::errc::no_such_file_or_directory || code == std::errc::not_a_directory;
}

// NFS and SMB also refuse a lease that their server has not handed out.
bool is_remote(int file) {
  struct statfs system{};
  return ::fstatfs(file, &system) != 0 ||
         std::ranges::contains(std::array{0x6969L, 0xff53'4d42L, 0xfe53'4d42L}, system.f_type);
}

class LocalFolder final : public WalkedFolder {
 public:
  LocalFolder(FilePattern pattern, fs::path base)
      : WalkedFolder(std::move(pattern)), base_(std::move(base)) {}

  [[nodiscard]] File open(const std::string& name) const override { return File::open(path_of(name)); }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    struct stat status{};
    if (::stat(path_of(name).c_str(), &status) != 0) {
      const std::error_code code(errno, std::generic_category());
      if (is_absent(code)) return std::nullopt;
      throw Error(ErrorKind::unavailable,
                  fmt::format("cannot examine {}: {}", printable(name), code.message()), {},
                  "check its permissions, and run again");
    }
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    SourceFile file{.name = name, .modified = micros(status.st_mtim)};
    // The change time, unlike the modification time, cannot be set back. It moves in ticks, though,
    // and a second write within the tick of the first would not show.
    const Micros changed = micros(status.st_ctim);
    file.appeared = changed;
    const Micros tick = status.st_ctim.tv_nsec == 0 ? 2 * second : second / 100;
    if (std::abs(now() - changed) > tick)
      file.stamp = fmt::format("{}:{}:{}", status.st_size, file.modified, changed);
    return file;
  }

  // The kernel grants a lease for reading only if nobody has the file open for writing. It does not say so to
  // another user than the file's owner.
  [[nodiscard]] bool is_being_written(const std::string& name) const override {
    const int file = ::open(path_of(name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    // Whoever opens it meanwhile would otherwise end this process with SIGIO.
    const bool is_open = ::fcntl(file, F_SETSIG, SIGURG) == 0 && ::fcntl(file, F_SETLEASE, F_RDLCK) != 0 &&
                         errno == EAGAIN && !is_remote(file);
    struct stat status{};
    const bool is_fresh = is_open && ::fstat(file, &status) == 0 && now() - micros(status.st_ctim) < hour;
    ::close(file);
    return is_fresh;
  }

 protected:
  [[nodiscard]] bool has_root() const override {
    std::error_code ignored;
    return fs::is_directory(path_of(pattern().root()) / ".", ignored);
  }

  [[nodiscard]] std::vector<SourceFile> walk() const override {
    std::vector<SourceFile> files;
    walk_into(pattern().root(), 0, files);
    return files;
  }

 private:
  // A name that is not UTF-8 goes by its escapes, which patterns can match and every store can hold.
  static std::string name_of(const std::string& leaf) { return is_utf8(leaf) ? leaf : printable(leaf); }
  [[nodiscard]] fs::path path_of(const std::string& name) const {
    std::error_code ignored;
    return base_ / (!name.contains('\\') || fs::exists(base_ / name, ignored) ? name : unescaped(name));
  }

  void walk_into(const std::string& folder, std::size_t depth, std::vector<SourceFile>& files) const {
    constexpr std::size_t depth_max = 32;  // links can form a loop
    std::error_code code;
    for (fs::directory_iterator entry(path_of(folder) / ".", code), end; !code && entry != end;
         entry.increment(code)) {
      const std::string leaf = name_of(entry->path().filename());
      if (std::error_code ignored; !entry->is_directory(ignored)) {
        if (entry->is_symlink(ignored) && !fs::exists(entry->path(), ignored)) {
          files.push_back({.name = folder + leaf, .is_broken_link = true});
        } else if (auto file = examine(folder + leaf)) {
          files.push_back(std::move(*file));
        }
      } else if (depth < depth_max && pattern().may_enter(leaf, depth)) {
        walk_into(folder + leaf + '/', depth + 1, files);
      }
    }
    if (code && !is_absent(code))
      throw Error(ErrorKind::unavailable,
                  fmt::format("cannot list {}: {}", (base_ / folder).string(), code.message()), {},
                  "check its permissions, and run again");
  }

  fs::path base_;
};

}  // namespace

std::unique_ptr<Folder> open_local_folder(FilePattern pattern, fs::path base) {
  return std::make_unique<LocalFolder>(std::move(pattern), std::move(base));
}

}  // namespace elek
