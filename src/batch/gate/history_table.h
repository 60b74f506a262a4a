#pragma once

#include "batch/table/loaded_table.h"
#include "results/session.h"

namespace elek {

// Throws a usage Error if the history's name is taken.
void verify_history(LedgerPort& transaction, const TableSettings& settings);
// Makes the history anew if it is not what the pipeline asks for, and notes if there is to be none.
void prepare_history(Transaction& transaction, const LoadedTable& table, Session& session);
void rebuild_history(Transaction& transaction, const LoadedTable& table, const Resources& resources);

}  // namespace elek
