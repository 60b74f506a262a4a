// How a table of the store differs from what its pipeline says.
#pragma once

#include "batch/migration/migration.h"
#include "commands/plan/forecast.h"

namespace elek {

// It asks what a run asks before it changes anything, and only reads.
void foresee_store(Transaction& transaction, const TableSettings& table, StoredRows rows, Forecast& forecast);

}  // namespace elek
