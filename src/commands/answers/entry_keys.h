// The keys of the rows in quarantine. The ledger has only their bytes, which are read by today's settings.
#pragma once

#include "batch/table/kept_records.h"
#include "commands/answers/sought_key.h"
#include "judge/row_judge.h"

namespace elek {

// Packed; empty if it cannot be read, or the table has none.
std::string key_of_entry(const Input& input, const ledger::Batch& batch, KeptRecords& records,
                         const ledger::Entry& entry);

// By the id of an entry, the reading of the key that it has, as it came or as it was edited. That is empty if
// its own cannot be read, and its text has the one that is sought.
using EntriesWithKey = std::map<std::int64_t, std::string>;
EntriesWithKey find_entries(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id,
                            const SoughtKey& sought);

}  // namespace elek
