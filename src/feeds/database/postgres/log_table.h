#pragma once

#include "feeds/database/postgres/postgres_client.h"

namespace elek::database {

// A table whose log is read, as the catalogue has it.
struct LogTable {
  // Throws a usage Error if publishing it would break the application's writes, or if changes would go
  // unseen.
  LogTable(PostgresSession& session, const DatabaseSettings& settings, const Input& input);

  FoundTable found;
  std::string select;                 // of the columns that the log has, less the withheld ones
  std::string signature;              // of all that it has
  std::vector<std::size_t> key;       // those of the selected ones that the table's key is made from
  std::vector<std::size_t> withheld;  // the places in the log's rows of columns that the user may not read
  std::vector<std::uint32_t> partitions;  // with the table itself
  // The log tells of no DDL, nor of what befalls a partition as a whole. But this then changes.
  std::string shape;
  // Since the session's snapshot, it has lost or renamed a column, or was rewritten and so looks empty there.
  bool is_outdated = false;

 private:
  std::vector<std::string> read_columns(PostgresSession& session, const Relation& relation,
                                        const Input& input);
  void read_partitions(PostgresSession& session, const std::vector<std::string>& key_names);
  void read_types(PostgresSession& session);

  bool has_unsent_columns_ = false;
};

}  // namespace elek::database
