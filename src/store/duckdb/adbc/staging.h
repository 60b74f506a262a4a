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
  // Appends, while the caller goes on, to a table that has just the batch's columns. A large batch goes in on
  // several threads, and so in no order.
  void append(std::string table, std::shared_ptr<arrow::RecordBatch> batch);
  // To be called before a commit.
  void clear();
  // To be called after a rollback, which may have cut an append short.
  void restore_settings();

 private:
  Connection& connection_;
  const Dialect& dialect_;
  std::map<std::string, std::string> tables_;  // by their columns
  std::int64_t batches_ = 0;
  bool has_changed_settings_ = false;
};

}  // namespace elek::adbc
