// The part of `elek verify` that asks a table's database.
#pragma once

#include "commands/run.h"

namespace elek {

class SourceComparison {
 public:
  SourceComparison(Run& run, bool repairs) : run_(run), repairs_(repairs) {}

  // Returns whether the source could be asked. `before_repair` is called even if no row needs one.
  bool compare(const LoadedTable& table, const std::function<void()>& before_repair);
  // Adds the listings, if any source was asked.
  void finish();

  std::int64_t unexplained = 0;  // rows

 private:
  Run& run_;
  bool repairs_;
  Listing totals_{"verified", {"table", "rows", "missing", "extra", "different", "in_quarantine", "pending"}};
  Listing examples_{"differences", {"table", "difference", "key", "columns"}};
};

// For a batch that is left out, and that a log does not send again. `status` objects until a comparison has
// passed.
void note_skipped_changes(LedgerPort& transaction, const LoadedTable& table, const ledger::Batch& batch,
                          Report& report);
void report_skipped_changes(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id,
                            Report& report);

}  // namespace elek
