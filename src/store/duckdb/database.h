#pragma once

#include <filesystem>
#include <optional>

#include "store/duckdb/adbc/connection.h"
#include "store/duckdb/metadata_backup.h"

namespace elek::duckdb {

// An open DuckDB file, which can reach no other file and no network.
class Database {
 public:
  // DuckDB has no savepoints, so a rehearsal works on a copy.
  Database(const StoreSettings& settings, StoreAccess access, const Resources& resources, std::size_t memory);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  adbc::Connection& connection() { return connection_; }
  // Before each commit, as any may checkpoint.
  void prepare_for_checkpoint();

 private:
  // For what DuckDB spills, and for the copy.
  struct ScratchFolder {
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();
    std::filesystem::path path;
    int lock = -1;
  };

  void create(const std::string& file);
  void attach(const std::string& file, bool read_only, Micros lock_timeout);

  ScratchFolder scratch_;
  std::optional<MetadataBackup> backup_;  // if the store itself is open for writing
  adbc::Connection connection_;
};

}  // namespace elek::duckdb
