// A table's witness is the row that the gate wrote last. A command that cannot afford to read all rows looks
// for that.
#pragma once

#include "batch/gate/fingerprint.h"

namespace elek {

// At a constant cost: false if the table was emptied, or replaced by one that lacks its last change.
bool has_its_witness(Statements& transaction, const std::string& target, const RowLayout& layout,
                     const ledger::SubjectState& state);
// The same where the contract may have changed since.
bool has_its_witness(Transaction& transaction, const std::string& target, std::int64_t table_id);
// The same for many tables at once. A witness is what follows FROM; an empty table needs none.
std::optional<std::string> witness_of(const Dialect& dialect, const std::string& target,
                                      const RowLayout& layout, const ledger::SubjectState& state);
std::vector<bool> are_there(Statements& transaction, std::span<const std::optional<std::string>> witnesses);
// What to say of a table that lacks its own.
std::string witness_is_gone(const TableSettings& table);
// Throws that, for a command that would build on the rows.
void require_witness(LedgerPort& transaction, const LoadedTable& table);

// For a table that elek has loaded, and that the store no longer has.
void require_not_dropped(Transaction& transaction, const TableSettings& table);

}  // namespace elek
