// Brings a ledger of the formats 1 to 3 to today's. No other code knows them, but for batch/upgrade/, which
// converts the past of a table's keys once it has the table's settings.
#pragma once

#include "store/store.h"

namespace elek::ledger {

// The views must be defined again before the tables that they have read can go.
void upgrade(Transaction& transaction, std::int64_t format, const std::function<void()>& define_views);

void add_repaired_to_undone(LedgerPort& transaction, std::int64_t batch_id, std::int64_t rows);

// The tables that wait for batch/upgrade/.
constexpr std::array old_past_tables{"_elek_claims", "_elek_graves", "_elek_journal", "_elek_sightings"};
// Older formats had no fingerprint. This is how many more rows the batches have left than the table has.
std::int64_t count_lacking_rows(LedgerPort& transaction, const std::string& target, std::int64_t table_id);

}  // namespace elek::ledger
