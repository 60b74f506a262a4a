#pragma once

#include "ledger/tables.h"
#include "load/column_limits.h"
#include "load/intake.h"
#include "pipeline/pipeline.h"

namespace elek {

// A table of the pipeline together with its entry in the ledger.
struct LoadedTable {
  const TableSettings& settings;
  RowLayout layout;
  ledger::Table entry;
  ColumnLimits limits;

  // The unique columns that the key does not keep so by itself.
  [[nodiscard]] std::vector<std::size_t> unique_columns() const;
  // Whether a row that passed the sieve may yet be rejected when it meets the store.
  [[nodiscard]] bool may_reject_later() const;
  // An instant on the wall clock of its window, by which all arrivals are reckoned.
  [[nodiscard]] Micros wall(Micros instant) const {
    return settings.subject.window ? settings.subject.window->zone.wall(instant) : instant;
  }

  // For the rows of a file; 0 for one that the ledger does not know.
  [[nodiscard]] Intake::Plan plan_intake(Store& store, std::int64_t file_id) const;
};

// Creates or extends the table, its indexes and its entry in the ledger.
LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Report& report);

}  // namespace elek
