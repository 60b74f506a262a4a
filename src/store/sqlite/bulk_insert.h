#pragma once

#include "store/sqlite/connection.h"

namespace elek::sqlite {

// With many rows to a statement, SQLite keeps its place at the end of the tree between them.
class BulkInsert {
 public:
  // `target` is a table and its list of columns.
  BulkInsert(Connection& connection, std::string target, std::size_t width);

  // Rows one after another. Throws unless all are written.
  void write(SqlRow cells);

 private:
  Connection& connection_;
  std::string target_;
  std::size_t width_;
  std::size_t rows_at_once_;
  std::optional<Statement> one_, many_;
};

}  // namespace elek::sqlite
