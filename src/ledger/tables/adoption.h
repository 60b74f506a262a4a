#pragma once

#include "ledger/tables/tables.h"

namespace elek::ledger {

// For a table that elek did not create. Throws, saying what is amiss or what would be added, unless it fits
// and the request allows that.
void verify_adoptable(TablePort& transaction, const TableRequest& request, const TableShape& shape);
// The same for a column that the contract gains, and the table has already.
void verify_column_adoptable(TablePort& transaction, const TableRequest& request, const TableShape& shape,
                             const Column& column);
// Adds elek's own columns.
void adopt_table(TablePort& transaction, const TableRequest& request, Report& report);

}  // namespace elek::ledger
