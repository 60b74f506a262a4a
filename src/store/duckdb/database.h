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
  void commit();
  // DuckDB 1.5.1 glues the strings of a failed commit onto later rows, until the file is opened anew.
  [[nodiscard]] bool has_failed_commit() const { return has_failed_commit_; }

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
  bool has_failed_commit_ = false;
  std::string private_log_;  // which DuckDB makes anew after each checkpoint, for all to read
};

}  // namespace elek::duckdb
