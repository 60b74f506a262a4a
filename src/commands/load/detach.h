#pragma once

#include "commands/run.h"
#include "ledger/positions/extracts.h"

namespace elek {

// Takes one sender out of its slot, in the source and in the ledger.
void leave_slot(LedgerPort& transaction, const Pipeline& pipeline, const ledger::SlotUser& user,
                const FeedOptions& options, Report& report);
// `elek detach`. The table need no longer be in the pipeline.
void detach_table(Run& run, const std::string& table, const std::string& sender, const std::string& why);
// Of those that hold a source's log back, though the pipeline no longer has them.
void warn_of_attached_tables(LedgerPort& ledger, const Pipeline& pipeline, Report& report);

}  // namespace elek
