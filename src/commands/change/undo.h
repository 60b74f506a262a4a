#pragma once

#include "commands/load/commands.h"

namespace elek {

// `elek undo`, of a batch or else of a run. If it cannot be done, it throws an Error of kind `input`.
void undo(Run& run, const BatchChoice& choice, std::int64_t run_id, const std::string& why);
// The part of `elek release` for a batch that is undone. False if the choice is none.
bool bring_back(Run& run, const BatchChoice& choice, const std::string& why);

// Where a check objects to a table or to a model of it, advises undoing the table's last batch.
void offer_undo(LedgerPort& transaction, const Pipeline& pipeline, Report& report);

}  // namespace elek
