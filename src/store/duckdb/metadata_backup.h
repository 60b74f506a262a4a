// A checkpoint overwrites DuckDB's metadata blocks in place. If the process is killed within such a write,
// the block's checksum is wrong, and DuckDB refuses the file for good. So a copy of them waits beside the
// file.
#pragma once

#include <filesystem>
#include <string>

#include "base/io/file.h"
#include "store/duckdb/adbc/connection.h"

namespace elek::duckdb {

class MetadataBackup {
 public:
  // Puts back the blocks that a checkpoint has left half written, unless another process has the store open.
  // DuckDB must not have it open here.
  static void restore(const std::filesystem::path& store);

  // It must outlive the connection, as closing any descriptor of the store releases DuckDB's lock.
  explicit MetadataBackup(const std::filesystem::path& store);

  // Call it before anything that may checkpoint. It copies the blocks if they have changed.
  void refresh(adbc::Connection& connection);
  // Once no checkpoint is to come.
  void remove();

 private:
  std::filesystem::path path_;
  File store_;
  std::string saved_state_;
};

}  // namespace elek::duckdb
