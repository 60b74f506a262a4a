#pragma once

#include <map>

#include "store/duckdb/adbc/connection.h"

namespace elek::adbc {

// Brings batches within reach of a transaction's statements. They pile up in one temporary table for each
// set of columns, since a store may free a dropped table only when the transaction ends.
class Staging {
 public:
  Staging(Connection& connection, const Dialect& dialect) : connection_(connection), dialect_(dialect) {}

  // Returns a relation `s` with the batch's rows.
  std::string put(const std::shared_ptr<arrow::RecordBatch>& batch);
  // Appends a batch to the columns of its names. The others get their defaults.
  void insert(const std::string& table, const std::shared_ptr<arrow::RecordBatch>& batch);
  // To be called before a commit.
  void clear();

 private:
  Connection& connection_;
  const Dialect& dialect_;
  std::map<std::string, std::string> tables_;  // by their columns
  std::int64_t batches_ = 0;
};

}  // namespace elek::adbc
