// The ways in for rows that did not get in at once.
#pragma once

#include "batch/loading/table_loader.h"
#include "ledger/quarantine/quarantine.h"

namespace elek {

// Judges the entries of these batches again that the filter picks, and counts them in `result`.
void judge_again(TableLoader& table, TableReport& result, std::vector<ledger::Batch> batches,
                 const ledger::EntryFilter& filter, MergeScope::Rows rows);
// A row that was mended by hand stays mended when its file comes again with the same fault.
void apply_earlier_fixes(TableLoader& table, const ledger::Batch& batch, BatchOutcome& outcome);
// Loads a stopped batch whatever would hold it.
void release_stopped(TableLoader& table, const ledger::Batch& stopped, Release release);
// Loads what a comparison with the source has found the table to lack.
void load_repair(TableLoader& table, std::unique_ptr<PendingBatch> repair);

void sort_by_arrival(std::vector<ledger::Batch>& batches);

}  // namespace elek
