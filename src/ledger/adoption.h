#pragma once

#include "ledger/tables.h"

namespace elek::ledger {

// Makes a table that elek did not create fit to be loaded. Throws, saying what is amiss or what would be
// added, unless it fits and the request allows that.
void adopt_table(Transaction& transaction, const TableRequest& request, const TableShape& shape,
                 Report& report);

}  // namespace elek::ledger
