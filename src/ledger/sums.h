// What a table's batches add up to. The sums up to some batch are kept, so that a long ledger costs no more
// to read than a short one.
#pragma once

#include "results/report.h"
#include "store/store.h"

namespace elek::ledger {

// The fates, reasons, holds and open quarantine of all time.
void read_totals(LedgerPort& transaction, std::int64_t table_id, TableReport& report);
std::int64_t count_open_quarantine(LedgerPort& transaction, std::int64_t table_id);

// Keeps newer sums, if enough batches have come since the last. The table must be locked.
void extend_sums(LedgerPort& transaction, std::int64_t table_id);
// Whatever changes the counts, state, reasons or open entries of a committed batch must call one of these.
void drop_sums_with(LedgerPort& transaction, std::int64_t batch_id);
// `batches` is a query for their ids.
void drop_sums_with(LedgerPort& transaction, std::string_view batches);
void drop_all_sums(LedgerPort& transaction, std::int64_t table_id);

}  // namespace elek::ledger
