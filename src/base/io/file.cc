#include "base/io/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include <sys/file.h>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/resources.h"
#include "base/security/disk_cipher.h"

namespace elek {
namespace {

constexpr std::size_t block_bytes = 256 * kibibyte;

std::atomic<bool> are_temporaries_encrypted = false;

[[noreturn]] void fail(std::string_view action, const std::string& name) {
  const int code = errno;
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  throw Error(ErrorKind::unavailable,
              fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(code)), {},
              full ? "free some space or point TMPDIR at a larger disk, then run again" : "");
}

// Repeats a system call that a signal cut short.
std::size_t transfer(const auto& call, std::string_view action, const std::string& name) {
  for (;;) {
    const ssize_t count = call();
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) fail(action, name);
    stop_if_interrupted();
  }
}

}  // namespace

File File::open(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    const bool bad_name =
        errno == ENOENT || errno == EACCES || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG;
    if (!bad_name) fail("open", path.string());
    throw Error(ErrorKind::input, "cannot open the file: " + std::generic_category().message(errno), {},
                "check its path and permissions");
  }
  File file(descriptor, path.string());
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) fail("open", path.string());
  if (S_ISDIR(status.st_mode))
    throw Error(ErrorKind::input, "this is a folder, not a file", {},
                "name the files in it, as in folder/*.csv");
  if (!S_ISREG(status.st_mode)) return copy_of_stream(descriptor);
  return file;
}

File File::open_to_change(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) fail("open", path.string());
  return {descriptor, path.string()};
}

File File::create(const std::filesystem::path& path, std::string name, unsigned mode) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
  if (descriptor >= 0) return {descriptor, std::move(name)};
  const int code = errno;
  throw Error(code == ENOSPC || code == EIO ? ErrorKind::unavailable : ErrorKind::usage,
              "cannot write it: " + std::generic_category().message(code), {name});
}

std::optional<File> File::try_lock(const std::filesystem::path& path) {
  File file(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666), path);
  if (file.descriptor_ >= 0 && ::flock(file.descriptor_, LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) return std::nullopt;
  throw Error(ErrorKind::unavailable, "it cannot be locked: " + std::generic_category().message(errno),
              {path}, "keep it on a local disk, which has locks");
}

File File::temporary() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = "a temporary file in " + folder;
  std::string path = folder + "/elek-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail("create", name);
  ::unlink(path.c_str());
  File file(descriptor, std::move(name));
  if (are_temporaries_encrypted) file.key_ = new_disk_key();
  return file;
}

void File::encrypt_temporaries() { are_temporaries_encrypted = true; }

File File::in_memory() {
  constexpr unsigned close_on_exec = 1;
  File file(static_cast<int>(::syscall(SYS_memfd_create, "elek", close_on_exec)), "a file in memory");
  if (file.descriptor_ < 0 || ::fchmod(file.descriptor_, 0600) != 0) fail("create", file.name_);
  return file;
}

std::string File::path_for_others() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor_); }

File File::duplicate() const {
  const int copy = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail("open", name_);
  File other(copy, name_);
  other.expansion_allowed = expansion_allowed;
  other.as_sent = as_sent;
  other.part = part;
  other.key_ = key_;
  return other;
}

File File::copy_of_stream(int descriptor) {
  File copy = temporary();
  std::string block(block_bytes, '\0');
  const auto read = [&] { return ::read(descriptor, block.data(), block.size()); };
  for (std::uint64_t offset = 0, count = 0; (count = transfer(read, "read", "the input")) > 0;
       offset += count) {
    stop_if_interrupted();
    copy.write(offset, {block.data(), count});
  }
  return copy;
}

File::File(File&& other) noexcept
    : expansion_allowed(other.expansion_allowed),
      as_sent(std::move(other.as_sent)),
      part(std::move(other.part)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      key_(std::move(other.key_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  std::swap(key_, other.key_);
  expansion_allowed = other.expansion_allowed;
  as_sent = std::move(other.as_sent);
  part = std::move(other.part);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::size_t File::read(std::uint64_t offset, std::span<char> out) const {
  std::size_t done = 0;
  const auto call = [&] {
    return ::pread(descriptor_, out.data() + done, out.size() - done, static_cast<off_t>(offset + done));
  };
  for (std::size_t count = 0; done < out.size() && (count = transfer(call, "read", name_)) > 0;)
    done += count;
  if (!key_.empty()) apply_disk_cipher(key_, offset, out.first(done));
  return done;
}

std::string File::text(std::uint64_t bytes_max) const {
  std::string bytes(std::min(size(), bytes_max), '\0');
  bytes.resize(read(0, bytes));
  return bytes;
}

void File::write(std::uint64_t offset, std::string_view bytes) const {
  std::string encrypted;
  if (!key_.empty()) {
    apply_disk_cipher(key_, offset, encrypted = bytes);
    bytes = encrypted;
  }
  std::size_t done = 0;
  const auto call = [&] {
    return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
  };
  while (done < bytes.size()) done += transfer(call, "write", name_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("examine", name_);
  return static_cast<std::uint64_t>(status.st_size);
}

void keep_from_others(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::permissions(path, std::filesystem::perms::others_all,
                               std::filesystem::perm_options::remove, ignored);
}

bool is_open_to_others(const std::filesystem::path& path) {
  std::error_code ignored;
  return (std::filesystem::status(path, ignored).permissions() & std::filesystem::perms::others_all) !=
         std::filesystem::perms::none;
}

std::string digest(const File& file) {
  if (file.part) return file.part->digest;
  std::uint64_t offset = 0;
  return digest([&](std::span<char> out) {
    const std::size_t count = file.read(offset, out);
    offset += count;
    return count;
  });
}

std::string digest(const std::function<std::size_t(std::span<char>)>& read) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset(state.get());
  const auto block = std::make_unique_for_overwrite<char[]>(block_bytes);
  while (const std::size_t count = read({block.get(), block_bytes})) {
    stop_if_interrupted();
    XXH3_128bits_update(state.get(), block.get(), count);
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace elek
