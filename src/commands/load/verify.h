#pragma once

#include "commands/run.h"

namespace elek {

// `elek verify`, of one table or of all whose sources can be asked.
void verify_tables(Run& run, const std::string& table, bool repairs);

// `elek detach`. The table need no longer be in the pipeline.
void detach_table(Run& run, const std::string& table, const std::string& why);
// Of those that hold a source's log back, though the pipeline no longer has them.
void warn_of_attached_tables(LedgerPort& ledger, const Pipeline& pipeline, Report& report);

// For a batch that is left out, and that a log does not send again.
void warn_of_skipped_changes(const TableSettings& table, Report& report);

}  // namespace elek
