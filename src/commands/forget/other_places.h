// Where a person may be found beyond the rows that were asked for. Nothing is erased there.
#pragma once

#include "batch/privacy/eraser.h"
#include "commands/forget/findings.h"
#include "commands/run.h"

namespace elek {

// The names of a table's files, and its source's position. Without these, elek would not know what it has
// loaded.
void look_into_source(LedgerPort& transaction, const LoadedTable& table, const Eraser& eraser,
                      ForgetFindings& findings);
// A row of someone else may name the person, and so may a table that refers to none, or that the pipeline has
// left.
void look_for_the_address(Transaction& transaction, const Run& run, const Sought& sought,
                          ForgetFindings& findings);

}  // namespace elek
