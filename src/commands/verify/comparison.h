// The part of `elek verify` that asks a table's database.
#pragma once

#include "commands/run.h"

namespace elek {

class SourceComparison {
 public:
  SourceComparison(Run& run, bool repairs) : run_(run), repairs_(repairs) {}

  // Returns whether the source could be asked. `before_repair` is called even if no row needs one, and
  // returns whether it has called `await_comparison`.
  bool compare(const LoadedTable& table, const std::function<bool()>& before_repair);
  // Adds the listings, if any source was asked.
  void finish();

  std::int64_t unexplained = 0;  // rows

 private:
  // Reports and repairs what differs from one sender. Returns whether nothing is left.
  bool settle(TableLoader& loader, Difference& found);

  Run& run_;
  bool repairs_;
  Listing totals_{"verified", {"table", "rows", "missing", "extra", "different", "in_quarantine", "pending"}};
  Listing examples_{"differences", {"table", "difference", "key", "columns"}};
};

// From now on `status` objects, until a comparison has passed. The batch is the last that has to do with it.
void await_comparison(LedgerPort& transaction, std::int64_t table_id, std::int64_t batch_id);
// The same for a batch that is left out, if it is of a database's log, which does not send it again.
void note_skipped_changes(LedgerPort& transaction, const LoadedTable& table, const ledger::Batch& batch,
                          Report& report);
void report_skipped_changes(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id,
                            Report& report);

}  // namespace elek
