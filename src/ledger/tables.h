#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "merge/column_history.h"
#include "results/report.h"
#include "store/store.h"
#include "types/row_layout.h"

namespace elek::ledger {

// A loaded table. Its generation rises whenever the contract gains or loses a column.
struct Table {
  std::int64_t id = 0;
  std::int64_t generation = 1;
  std::vector<ColumnHistory> columns;  // in the contract's order
  std::int64_t layout_id = 0;
};

struct TableRequest {
  const std::string& name;
  const std::string& target;
  const RowLayout& layout;
  const Place& place;  // in the pipeline
  bool adopt = false;
  std::vector<std::string> indexes;  // that it will get, in words
  std::vector<std::string> ids;      // of its columns, in the contract
};

// Throws a usage Error if the table cannot be adopted or extended. Its key and types are not looked at.
// It only reads. Returns whether the store has all the columns already.
bool verify_table(Transaction& transaction, const TableRequest& request);
// Verifies the table, and creates or adopts it, or extends it by new columns.
Table prepare_table(Transaction& transaction, const TableRequest& request, Report& report);

// This process cannot go on with the pipeline that it has read.
struct Outdated : Error {
  Outdated()
      : Error(ErrorKind::unavailable, "another run has changed the table's columns", {}, "run again") {}
};

// Throws that if another run has extended or replaced the table since it was prepared. Returns a number that
// rises whenever something is forgotten.
std::int64_t verify_current(LedgerPort& transaction, const Table& table);

// Why the table lacks rows that its source has, though none of its batches is stopped; else empty.
std::string read_wait(LedgerPort& transaction, std::int64_t table_id);
void note_wait(LedgerPort& transaction, std::int64_t table_id, const std::string& reason);

std::optional<std::int64_t> find_table(LedgerPort& transaction, const std::string& target);

}  // namespace elek::ledger
