#pragma once

#include "commands/run.h"

namespace elek {

// `elek detach`. The table need no longer be in the pipeline.
void detach_table(Run& run, const std::string& table, const std::string& sender, const std::string& why);
// Of those that hold a source's log back, though the pipeline no longer has them.
void warn_of_attached_tables(LedgerPort& ledger, const Pipeline& pipeline, Report& report);

}  // namespace elek
