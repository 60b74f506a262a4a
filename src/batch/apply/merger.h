#pragma once

#include "batch/apply/merged.h"
#include "batch/loaded_table.h"
#include "ledger/batches.h"

namespace elek {

// Merges a batch's good rows into the table and puts the others in quarantine, as far as the scope goes.
Merged merge_batch(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
                   StagedBatch& staged, const Judgement& judgement, const MergeScope& scope,
                   Session& session);

}  // namespace elek
