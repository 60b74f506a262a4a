// A table's rows are all protected in one way, or no hash would match and no record would open.
#pragma once

#include "batch/migration/migration.h"

namespace elek {

// Throws a usage Error if the stored rows were protected in another way than the pipeline asks.
void verify_protection(LedgerPort& transaction, const TableSettings& table, const MigrationPlan& plan);
void record_protection(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id);
// For a migration.
void rename_protected_columns(LedgerPort& transaction, const TableSettings& table, const MigrationPlan& plan);

}  // namespace elek
