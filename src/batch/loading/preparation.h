// Brings a table of the store to what its pipeline says, as far as a run may.
#pragma once

#include "batch/table/loaded_table.h"
#include "results/session.h"

namespace elek {

// Throws a usage Error if a run could not bring the store's table to the contract. It only reads. Returns
// whether the table is as it should be already.
bool verify_table(Transaction& transaction, const TableSettings& settings);
// Creates or extends the table, its indexes, its history and its entry in the ledger.
LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Session& session);

}  // namespace elek
