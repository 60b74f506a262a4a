// Preloaded into elek, this counts every read, write and sync of a file, and fails step FAULT_STEP:
//
//   once     that call fails with EIO
//   lasting  it and all later calls fail
//   full     it and all later writes fail with ENOSPC
//   kill     the process dies; the kernel keeps what it wrote
//   tear     the same, but a write gets its first page done
//   power    the process dies, and every write that was not yet synced is undone
//
// With FAULT_TEXT, only calls of write() that have this text count.
// It creates the file FAULT_FIRED when it does so, which tells a test when it has run out of steps.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace {

struct Unsynced {
  int descriptor;
  off_t file_size;
  off_t offset;
  std::string overwritten;
};

struct State {
  std::mutex mutex;
  long steps = 0;
  std::vector<Unsynced> unsynced;
};

// Never destroyed, as files are still closed while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

std::string_view mode() { return std::getenv("FAULT_MODE"); }

void remember(int descriptor, off_t offset, size_t size) {
  std::string bytes(size, '\0');
  const long count = syscall(SYS_pread64, descriptor, bytes.data(), size, offset);
  bytes.resize(count > 0 ? static_cast<size_t>(count) : 0);
  state().unsynced.push_back({descriptor, lseek(descriptor, 0, SEEK_END), offset, std::move(bytes)});
}

void lose_power() {
  for (const Unsynced& write : std::views::reverse(state().unsynced)) {
    syscall(SYS_pwrite64, write.descriptor, write.overwritten.data(), write.overwritten.size(), write.offset);
    syscall(SYS_ftruncate, write.descriptor, write.file_size);
  }
}

void forget(int descriptor) {
  std::erase_if(state().unsynced, [&](const Unsynced& write) { return write.descriptor == descriptor; });
}

long chosen_step() { return std::strtol(std::getenv("FAULT_STEP"), nullptr, 10); }

bool fails(bool writes, std::string_view written = {}) {
  if (const char* text = std::getenv("FAULT_TEXT"); text != nullptr && !written.contains(text)) return false;
  const long chosen = chosen_step();
  const long step = ++state().steps;
  if (step < chosen || (step > chosen && mode() == "once")) return false;
  if (step == chosen) syscall(SYS_close, open(std::getenv("FAULT_FIRED"), O_CREAT | O_WRONLY, 0600));
  if (mode() == "power") lose_power();
  if (mode() == "power" || mode() == "kill" || mode() == "tear") raise(SIGKILL);
  errno = mode() == "full" ? ENOSPC : EIO;
  return writes || mode() != "full";
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

ssize_t pread(int descriptor, void* bytes, size_t size, off_t offset) {
  const std::scoped_lock lock(state().mutex);
  return fails(false) ? -1 : syscall(SYS_pread64, descriptor, bytes, size, offset);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  const std::scoped_lock lock(state().mutex);
  if (mode() == "tear" && state().steps + 1 == chosen_step())
    syscall(SYS_pwrite64, descriptor, bytes, std::min<size_t>(size, 4096), offset);
  if (fails(true)) return -1;
  remember(descriptor, offset, size);
  return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

// DuckDB appends to its log in this way. Pipes, sockets and the program's own output are no disk.
ssize_t write(int descriptor, const void* bytes, size_t size) {
  struct stat status{};
  if (descriptor <= STDERR_FILENO || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
    return syscall(SYS_write, descriptor, bytes, size);
  const std::scoped_lock lock(state().mutex);
  return fails(true, {static_cast<const char*>(bytes), size}) ? -1
                                                              : syscall(SYS_write, descriptor, bytes, size);
}

int fsync(int descriptor) {
  const std::scoped_lock lock(state().mutex);
  if (fails(true)) return -1;
  forget(descriptor);
  return 0;
}

int close(int descriptor) {
  const std::scoped_lock lock(state().mutex);
  forget(descriptor);
  return static_cast<int>(syscall(SYS_close, descriptor));
}

ssize_t pread64(int descriptor, void* bytes, size_t size, off_t offset) {
  return pread(descriptor, bytes, size, offset);
}
ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off_t offset) {
  return pwrite(descriptor, bytes, size, offset);
}
int fdatasync(int descriptor) { return fsync(descriptor); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
