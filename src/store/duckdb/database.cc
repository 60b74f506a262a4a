#include "store/duckdb/database.h"

#include <cstdlib>
#include <thread>

#include <fmt/format.h>
#include "base/interrupt.h"
#include "base/unicode.h"

namespace elek::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view locked =
    "another process has the store open, and DuckDB allows a writer no company";

// DuckDB starts a message with the kind of its error, and may quote values and the statement after it.
Error explain(const std::string& whole, const std::string& store) {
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
            "close it and run again, or raise lock_timeout"};
  }
  if (has("\"no date ")) return {ErrorKind::input, too_large};
  if (has("Conversion Error"))
    return {ErrorKind::input,
            has("out of range") && !has("Could not convert string") ? too_large : cannot_be_cast};
  if (has("Out of Range Error")) return {ErrorKind::input, too_large};
  if (has("not a valid DuckDB database"))
    return error(ErrorKind::usage, "name a DuckDB file, or a new one, as the store");
  if (has("Cannot open file"))
    return error(ErrorKind::unavailable, "check that its folder exists and can be written to");
  if (has("Out of Memory")) return error(ErrorKind::unavailable, "raise --memory");
  if (has("No space left")) return error(ErrorKind::unavailable, "free some space and run again");
  if (has("onstraint")) return error(ErrorKind::usage, repeat_the_constraint);
  if (has("Binder Error") || has("Catalog Error")) return error(ErrorKind::usage, changed_by_others);
  if (has("Parser Error") || has("Invalid Input Error") || has("Permission Error") ||
      has("Not implemented Error"))
    return error(ErrorKind::usage, "");
  return error(ErrorKind::unavailable, "run again");
}

adbc::Connection::Options options_for(const Resources& resources, const fs::path& scratch) {
  // Below this, DuckDB cannot write a table of a few columns.
  constexpr std::size_t memory_min = 128 * mebibyte;
  return {{"driver", "libduckdb.so"},
          {"entrypoint", "duckdb_adbc_init"},
          {"path", ":memory:"},
          {"autoinstall_known_extensions", "false"},
          {"autoload_known_extensions", "false"},
          {"memory_limit", fmt::format("{}B", std::max(resources.sixteenths(5), memory_min))},
          {"threads",
           std::to_string(std::min(resources.workers(),
                                   std::max<std::size_t>(resources.sixteenths(5) / (64 * mebibyte), 1)))},
          {"temp_directory", scratch / "spill"}};
}

}  // namespace

Database::ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "elek-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  path = name;
}

Database::ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Database::Database(const StoreSettings& settings, StoreAccess access, const Resources& resources)
    : connection_(
          options_for(resources, scratch_.path),
          [store = settings.location](const std::string& message) { return explain(message, store); }) {
  const std::string file = fs::absolute(settings.location);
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
  for (const char* sql : {"USE _elek_store", "SET disabled_optimizers = 'statistics_propagation'",
                          "SET TimeZone = 'UTC'", "SET enable_external_access = false"})
    connection_.query(sql);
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
      return connection_.query(fmt::format("ATTACH {} AS _elek_store (TYPE duckdb{})", quote_text(file),
                                           read_only ? ", READ_ONLY" : ""));
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with(locked) || now() >= deadline) throw;
    }
  }
}

}  // namespace elek::duckdb
