// The settings by which the same bytes would have become other rows. The ledger keeps which of a source's
// batches were read under which.
#pragma once

#include "ledger/tables/columns.h"
#include "ledger/tables/sources.h"
#include "spec/pipeline.h"

namespace elek {

// That the source's next batches are read under today's. `stored` are the table's columns, less new ones.
void note_reading(LedgerPort& transaction, const TableSettings& sender, const ledger::SourceEntry& source,
                  const ledger::StoredColumns& stored);
// That its committed batches are as today's would have them.
void settle_reading(LedgerPort& transaction, const TableSettings& sender, const ledger::SourceEntry& source);

// Those that some loaded rows do not have, such as "timezone" or "derive.total". One that only lets more rows
// be read, or fills a new column, is not among them. With `as_if_loaded`, the source is taken to have rows.
std::set<std::string> changed_readings(LedgerPort& transaction, const TableSettings& sender,
                                       const ledger::SourceEntry& source, std::int64_t table_id,
                                       bool as_if_loaded = false);
// Whether one of those has a bearing on the key.
bool reshapes_keys(const TableSettings& sender, const std::set<std::string>& changed);

// The words after `elek` that reload one sender.
std::string reload_command(const TableSettings& sender);
// For each sender that is picked.
void warn_of_changed_readings(LedgerPort& transaction, const Pipeline& pipeline, Report& report);

}  // namespace elek
