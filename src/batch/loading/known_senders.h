// Which source of the ledger each sender of a table is.
#pragma once

#include "ledger/tables/columns.h"
#include "ledger/tables/sources.h"
#include "spec/pipeline.h"

namespace elek {

// A hash of where its rows lie.
std::string place_of_sender(const TableSettings& sender);

// For each of the table's senders, its source; or null if it is new. One with a new name is known by its
// place. Throws a usage Error if a table that has had one source now has several, and it is not clear which
// that was.
std::vector<const ledger::SourceEntry*> match_senders(LedgerPort& transaction, const TableSettings& table,
                                                      std::span<const ledger::SourceEntry> known);

// The same, and the ledger then has them all, by today's names.
std::vector<ledger::SourceId> enter_senders(LedgerPort& transaction, const TableSettings& table,
                                            std::int64_t table_id, const ledger::StoredColumns& stored);

}  // namespace elek
