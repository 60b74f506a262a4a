#pragma once

#include "load/merger.h"

namespace elek {

// Merges the good rows of an intake and quarantines the others, as far as the scope goes. The counts
// are of those rows and the halted ones. The reasons are the merge's own.
Merged apply_intake(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
                    Intake& intake, const Sifted& sifted, MergeScope scope, Session& session);

}  // namespace elek
