#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "schema/report.h"
#include "schema/row_layout.h"
#include "store/store.h"

namespace elek::ledger {

// A loaded table. Its generation rises whenever the contract gains a column.
struct Table {
  std::int64_t id = 0;
  std::int64_t generation = 1;
  std::vector<std::int64_t> column_generations;  // in the contract's order
};

struct TableRequest {
  const std::string& name;
  const std::string& target;
  const RowLayout& layout;
  const Place& place;  // in the pipeline
  bool adopt = false;
  std::vector<std::string> indexes;  // that it will get, in words
};

// Creates or adopts the table, or extends it by new columns. Throws if its key or a type has changed.
Table prepare_table(Transaction& transaction, const TableRequest& request, Report& report);

// This process cannot go on with the pipeline that it has read.
struct Outdated : Error {
  Outdated()
      : Error(ErrorKind::unavailable, "another run has changed the table's columns", {}, "run again") {}
};

// Throws that if another run has extended or replaced the table since it was prepared.
void verify_current(Transaction& transaction, const Table& table);

std::optional<std::int64_t> find_table(Transaction& transaction, const std::string& target);

}  // namespace elek::ledger
