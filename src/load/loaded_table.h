#pragma once

#include "ledger/tables.h"
#include "pipeline/pipeline.h"

namespace elek {

// A table of the pipeline together with its entry in the ledger.
struct LoadedTable {
  const TableSettings& settings;
  RowLayout layout;
  ledger::Table entry;

  // The unique columns that the key does not keep so by itself.
  [[nodiscard]] std::vector<std::size_t> unique_columns() const;
  // Whether a row that passed the sieve may yet be rejected when it meets the store.
  [[nodiscard]] bool may_reject_later() const;
};

// Creates or extends the table, its indexes and its entry in the ledger.
LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Report& report);

}  // namespace elek
