#include "store/duckdb/database.h"

#include <cstdlib>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include "base/interrupt.h"
#include "base/io/file.h"
#include "base/unicode.h"

// No installed header of DuckDB's declares it.
extern "C" AdbcStatusCode duckdb_adbc_init(int version, void* driver, AdbcError* error);

namespace elek::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view locked =
    "another process has the store open, and DuckDB allows a writer no company";

// DuckDB starts a message with the kind of its error, and may quote values and the statement after it.
Error explain(const std::string& whole, const std::string& store) {
  // A query that fails while its rows are read may give the cause on a second line.
  constexpr std::string_view wrapping = "closed pending query result\nError: ";
  if (const std::size_t at = whole.find(wrapping); at != std::string::npos)
    return explain(whole.substr(at + wrapping.size()), store);
  const std::string message = printable(whole.substr(0, whole.find('\n')));
  const auto has = [&](std::string_view words) { return message.contains(words); };
  const auto error = [&](ErrorKind kind, const char* hint) { return Error(kind, message, {store}, hint); };
  if (has("Could not set lock")) {
    const std::size_t holder = message.find("held in ");
    const std::string who =
        holder != std::string::npos
            ? fmt::format("; it is {})", message.substr(holder + 8, message.find(')', holder) - holder - 8))
            : "";
    return {ErrorKind::unavailable,
            std::string(locked) + who,
            {store},
            "close it and run again, or raise lock_timeout",
            Fault::busy};
  }
  if (has("\"no date ")) return {ErrorKind::input, too_large};
  if (has("Conversion Error"))
    return {ErrorKind::input,
            has("out of range") && !has("Could not convert string") ? too_large : cannot_be_cast};
  if (has("Out of Range Error")) return {ErrorKind::input, too_large};
  if (has("not a valid DuckDB database"))
    return error(ErrorKind::usage, "name a DuckDB file, or a new one, as the store");
  if (has("with version number") || has("storage version"))
    return {ErrorKind::usage,
            "a newer DuckDB has made this file, and elek's DuckDB 1.5 cannot read it",
            {store},
            "let elek make the file, which DuckDB 2.0 can then use; or copy it there into one that is "
            "attached with "
            "(STORAGE_VERSION 'v1.5.0'), by COPY FROM DATABASE"};
  if (has("Corrupt database file"))
    return error(ErrorKind::unavailable, "restore the store from a backup, and run again");
  if (has("Cannot open file"))
    return error(ErrorKind::unavailable, "check that its folder exists and can be written to");
  if (has("Out of Memory") || has("could not allocate") || has("failed to pin block"))
    return store_error(Fault::memory, message, {store});
  // The driver drops the error of an append's last rows, so only the next statement shows that it failed.
  if (has("gave no reason") || has("transaction is aborted"))
    return store_error(Fault::memory_or_disk, message, {store});
  if (has("No space left")) return error(ErrorKind::unavailable, "free some space and run again");
  if (has("onstraint")) return store_error(Fault::constraint, message, {store});
  if (has("Binder Error") || has("Catalog Error")) return error(ErrorKind::usage, changed_by_others);
  if (has("Parser Error") || has("Invalid Input Error") || has("Permission Error") ||
      has("Not implemented Error"))
    return error(ErrorKind::usage, "");
  return error(ErrorKind::unavailable, "run again");
}

// DuckDB holds a whole group while it compresses it. Its own size would be 250 MB of rows of 2 KB.
constexpr int row_group_rows = 16'384;

constexpr std::string_view scratch_prefix = "elek-duckdb-";

// Those of runs that were killed: a living one holds the lock on its own.
void remove_abandoned_folders(const std::string& store) {
  std::error_code code;
  for (fs::directory_iterator entry(fs::temp_directory_path(), code), end; !code && entry != end;
       entry.increment(code)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(scratch_prefix) || name.size() != scratch_prefix.size() + 6) continue;
    const int folder = ::open(entry->path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) continue;
    if (std::error_code ignored; ::flock(folder, LOCK_EX | LOCK_NB) == 0) {
      fs::remove(store + '.' + name, ignored);  // see Database::create
      fs::remove_all(entry->path(), ignored);
    }
    ::close(folder);
  }
}

adbc::Connection::Options options_for(const Resources& resources, std::size_t memory,
                                      const fs::path& scratch) {
  return {{"path", ":memory:"},
          {"autoinstall_known_extensions", "false"},
          {"autoload_known_extensions", "false"},
          {"memory_limit", fmt::format("{}B", memory)},
          {"threads",
           std::to_string(std::min(resources.workers(),
                                   std::max<std::size_t>(resources.sixteenths(5) / (64 * mebibyte), 1)))},
          {"temp_directory", scratch / "spill"}};
}

}  // namespace

Database::ScratchFolder::ScratchFolder() {
  // Another run may take it for abandoned before it is locked.
  while (lock < 0) {
    std::string name = fs::temp_directory_path() / fmt::format("{}XXXXXX", scratch_prefix);
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot create " + name);
    lock = ::open((path = name).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 && errno != ENOENT)
      throw std::system_error(errno, std::generic_category(), "cannot open " + name);
    ::flock(lock, LOCK_EX);
    if (lock >= 0 && !fs::exists(path)) ::close(std::exchange(lock, -1));
  }
}

Database::ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
  ::close(lock);
}

Database::Database(const StoreSettings& settings, StoreAccess access, const Resources& resources,
                   std::size_t memory)
    : connection_(
          duckdb_adbc_init, options_for(resources, memory, scratch_.path),
          [store = settings.location](const std::string& message) { return explain(message, store); }) {
  const std::string file = fs::absolute(settings.location);
  remove_abandoned_folders(file);
  if (settings.is_private && access == StoreAccess::write) private_log_ = file + ".wal";
  if (access != StoreAccess::write && !store_exists(settings)) {
    attach(":memory:", false, 0);
  } else {
    if (!store_exists(settings)) create(file);
    attach(file, access != StoreAccess::write, settings.lock_timeout);
    if (access == StoreAccess::rehearsal) {
      const std::string copy = scratch_.path / "rehearsal.duckdb";
      // The log comes first, since closing the file after its copy releases this process's lock on it.
      if (fs::exists(file + ".wal")) fs::copy_file(file + ".wal", copy + ".wal");
      fs::copy_file(file, copy);
      fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
      connection_.query("DETACH _elek_store");
      attach(copy, false, 0);
    }
  }
  // With statistics propagation, DuckDB 1.5.1 fails on the max() of rows that a transaction has just written.
  for (const char* sql :
       {"USE _elek_store", "SET disabled_optimizers = 'statistics_propagation'", "SET TimeZone = 'UTC'",
        "SET write_buffer_row_group_count = 1", "SET enable_external_access = false"})
    connection_.query(sql);
  if (access != StoreAccess::write) return;
  backup_.emplace(file);
  connection_.query("PRAGMA disable_checkpoint_on_shutdown");
}

// It checkpoints while it has the lock, so that the backup which it removes is its own.
Database::~Database() {
  if (!backup_ || has_failed_commit_) return;
  try {
    backup_->refresh(connection_);
    connection_.query("CHECKPOINT");
    backup_->remove();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what was committed is in DuckDB's log
  }
}

void Database::commit() {
  // Any commit may checkpoint.
  if (backup_) backup_->refresh(connection_);
  has_failed_commit_ = true;
  connection_.query("COMMIT");
  has_failed_commit_ = false;
  if (!private_log_.empty()) keep_from_others(private_log_);
}

// DuckDB refuses for good a file whose making was cut short, so it gets its name only once it is whole.
void Database::create(const std::string& file) {
  std::error_code ignored;
  // Only when DuckDB makes the file in place does it drop the log that a deleted one has left.
  if (fs::exists(file + ".wal", ignored) || !fs::is_directory(fs::path(file).parent_path(), ignored)) return;
  const std::string draft = file + '.' + scratch_.path.filename().string();
  try {
    attach(draft, false, 0);
    connection_.query("DETACH _elek_store");
  } catch (const Error&) {
    fs::remove(draft, ignored);
    throw;
  }
  // This fails if another run was quicker. Where a disk has no links, the file is then made in place.
  fs::create_hard_link(draft, file, ignored);
  fs::remove(draft, ignored);
}

// Under a name of elek's, so that the file's own cannot be taken for a schema's.
void Database::attach(const std::string& file, bool read_only, Micros lock_timeout) {
  for (const Micros deadline = now() + lock_timeout;;
       std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    try {
      MetadataBackup::restore(file);
      return connection_.query(fmt::format("ATTACH {} AS _elek_store (TYPE duckdb, ROW_GROUP_SIZE {}{})",
                                           quote_text(file), row_group_rows, read_only ? ", READ_ONLY" : ""));
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with(locked) || now() >= deadline) throw;
    }
  }
}

}  // namespace elek::duckdb
