#pragma once

#include "publish/exports/exports.h"
#include "publish/exports/lake.h"

namespace elek::lake {

// Brings one table of a lake up to what the transaction sees. Returns the rows that it wrote, or nothing if
// someone else was first. One that is held back only loses rows: no batch after its last is let in.
std::optional<std::int64_t> export_table(Transaction& transaction, const Exportable& source, Table& table,
                                         const Request& request);

// For a table that has just been exported, and opened again. Returns the rows that it wrote.
std::int64_t merge_small_files(Transaction& transaction, const Exportable& source, Table& table,
                               const Request& request);

// For a table that the ledger knows to be current there.
Audited audit_export(Transaction& transaction, const Exportable& source, Table& table,
                     const Request& request);

}  // namespace elek::lake
