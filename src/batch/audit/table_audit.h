// Holds a table against all that is kept of it. The transaction must see one snapshot.
#pragma once

#include "batch/table/loaded_table.h"
#include "results/audit.h"

namespace elek {

// Nothing is compared with a table whose own rows differ.
std::vector<Audited> audit_table(Transaction& transaction, const LoadedTable& table,
                                 const Resources& resources);

// Takes the rows as they are. The history shows each difference as a change, and no earlier batch can be
// undone.
void accept_table(Transaction& transaction, const LoadedTable& table, const std::string& why,
                  const Resources& resources);

}  // namespace elek
