// The second half of the upgrade in ledger/upgrade.h. Formats 1 to 3 kept the past of keys in four tables,
// whose rows move to the key log when their table is first prepared. The four go once they are empty.
#pragma once

#include "batch/migration/migration.h"
#include "batch/writing/source.h"

namespace elek {

bool has_old_past(LedgerPort& transaction);
// Before the table is migrated or prepared.
void convert_old_past(Transaction& transaction, const TableSettings& table, Session& session);
// The same for a table that the pipeline has left, whose columns `plan` has.
void convert_old_past(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                      Session& session);
// After that. Deletions were kept by a hash of their key, and only the rows in quarantine can tell of which.
void convert_old_deletions(Transaction& transaction, const Destination& to);
void drop_old_past_if_empty(LedgerPort& transaction);

}  // namespace elek
