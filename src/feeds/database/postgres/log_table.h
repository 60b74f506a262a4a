#pragma once

#include "feeds/database/postgres/postgres_client.h"

namespace elek::database {

// A table whose log is read, as the catalogue has it.
struct LogTable {
  // Throws a usage Error if publishing it would break the application's writes, or if changes would go
  // unseen.
  LogTable(PostgresSession& session, const DatabaseSettings& settings, const Input& input);

  FoundTable found;
  std::string select;            // of the columns that the log has
  std::string signature;         // of those
  std::vector<std::size_t> key;  // those of them that the table's key is made from
  // The log tells of no DDL, nor of what befalls a partition as a whole. But this then changes.
  std::string shape;
  bool is_rewritten = false;  // since the session's snapshot, in which it then looks empty

 private:
  std::vector<std::string> read_columns(PostgresSession& session, const Input& input);
  void read_partitions(PostgresSession& session, const std::vector<std::string>& key_names);

  bool has_unsent_columns_ = false;
};

}  // namespace elek::database
