#pragma once

#include "batch/gate/gate.h"
#include "batch/judging/staged_batch.h"
#include "batch/merging/merged.h"
#include "batch/table/loaded_table.h"
#include "ledger/batches.h"

namespace elek {

// Merges a batch's good rows into the table and puts the others in quarantine, as far as the scope goes.
Merged merge_batch(Gate& gate, IncomingBatch& batch, StagedBatch& staged, const Judgement& judgement,
                   const MergeScope& scope, Session& session);

}  // namespace elek
