#include "store/duckdb/metadata_backup.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "base/buffer.h"
#include "base/hash.h"

namespace elek::duckdb {
namespace {

namespace fs = std::filesystem;

// The file's three headers, after which its blocks begin.
constexpr std::size_t headers_size = 3UZ * 4096;

// It stands before each block of the backup.
struct Entry {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t check;
};

fs::path backup_of(const fs::path& store) { return fs::weakly_canonical(store).string() + ".metadata"; }

void require(int result, const fs::path& path) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

std::string read_bytes(const File& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read(offset, bytes));
  return bytes;
}

// Differs after each finished checkpoint. Another history of the same file may have the same.
std::string state_of(const File& store) { return read_bytes(store, 0, headers_size); }

// It fails for a copy that is incomplete, or of another state.
std::uint64_t check_of(const std::string& state, std::uint64_t offset, std::string_view block) {
  return hash_of(fmt::format("{} {} {}", hash_of(state), offset, hash_of(block)));
}

// By DuckDB's own checksum, with which each block starts.
bool is_whole(const std::string& block) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  std::uint64_t sum = 5381;
  for (std::size_t at = word; at + word <= block.size(); at += word)
    sum ^= load<std::uint64_t>(&block[at]) * 0xbf58476d1ce4e5b9U;
  return block.size() >= word && sum == load<std::uint64_t>(block.data());
}

}  // namespace

void MetadataBackup::restore(const fs::path& store) {
  if (::access(backup_of(store).c_str(), R_OK) != 0 || ::access(store.c_str(), W_OK) != 0) return;
  const File file = File::open_to_change(store);
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.descriptor(), F_OFD_SETLK, &whole) != 0 || !fs::exists(backup_of(store))) return;
  const File backup = File::open(backup_of(store));
  const std::string state = state_of(file);
  for (std::uint64_t at = 0; at + sizeof(Entry) <= backup.size();) {
    const auto entry = load<Entry>(read_bytes(backup, at, sizeof(Entry)).data());
    const std::string block = read_bytes(backup, at + sizeof(Entry), std::min(entry.size, backup.size()));
    if (entry.check != check_of(state, entry.offset, block)) break;
    if (is_whole(block) && !is_whole(read_bytes(file, entry.offset, block.size())))
      file.write(entry.offset, block);
    at += sizeof(Entry) + block.size();
  }
  require(::fsync(file.descriptor()), store);
}

MetadataBackup::MetadataBackup(const fs::path& store) : path_(backup_of(store)), store_(File::open(store)) {}

void MetadataBackup::refresh(adbc::Connection& connection) {
  std::string state = state_of(store_);
  if (state == saved_state_) return;
  const File backup = File::create(path_, path_.string());
  struct stat status{};
  if (::fstat(store_.descriptor(), &status) == 0) ::fchmod(backup.descriptor(), status.st_mode & 0666U);
  connection.query(
      "SELECT block_id, block_size FROM pragma_metadata_info(), pragma_database_size() "
      "WHERE database_name = current_database()",
      [&](SqlRow row) {
        const auto size = static_cast<std::size_t>(row[1].integer());
        const std::uint64_t offset = headers_size + (static_cast<std::uint64_t>(row[0].integer()) * size);
        const std::string block = read_bytes(store_, offset, size);
        std::string entry(sizeof(Entry), '\0');
        store(entry.data(), Entry{offset, block.size(), check_of(state, offset, block)});
        backup.write(backup.size(), entry + block);
      });
  require(::fsync(backup.descriptor()), path_);
  saved_state_ = std::move(state);
}

void MetadataBackup::remove() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace elek::duckdb
