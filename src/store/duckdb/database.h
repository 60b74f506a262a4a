#pragma once

#include <filesystem>

#include "store/duckdb/adbc/connection.h"

namespace elek::duckdb {

// An open DuckDB file, which can reach no other file and no network.
class Database {
 public:
  // DuckDB has no savepoints, so a rehearsal works on a copy.
  Database(const StoreSettings& settings, StoreAccess access, const Resources& resources, std::size_t memory);

  adbc::Connection& connection() { return connection_; }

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
  adbc::Connection connection_;
};

}  // namespace elek::duckdb
