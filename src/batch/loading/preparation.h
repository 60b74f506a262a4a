// Brings a table of the store to what its pipeline says, as far as a run may.
#pragma once

#include "batch/migration/migration.h"
#include "batch/table/loaded_table.h"
#include "results/session.h"

namespace elek {

// Throws a usage Error if a run could not bring the store's table to the contract. It only reads. Returns
// whether the table is as it should be already.
bool verify_table(Transaction& transaction, const TableSettings& settings,
                  StoredRows rows = StoredRows::as_they_are);
// What to make of columns that the contract has lost while it has gained others.
enum class LostColumns : std::uint8_t { may_be_renamed, are_gone };

// Creates or extends the table, its indexes, its history and its entry in the ledger.
LoadedTable prepare_table(Transaction& transaction, const TableSettings& settings, Session& session,
                          LostColumns lost = LostColumns::may_be_renamed);
// The same for a command that only reads. Nothing unless the store has the table with all its columns.
std::optional<LoadedTable> view_table(Transaction& transaction, const TableSettings& settings);

}  // namespace elek
