// Keeps in the ledger what has stopped a table or a sender, until it is loaded again.
#pragma once

#include "commands/fit_store.h"
#include "ledger/tables/sources.h"

namespace elek {

// By what a command has found. One that does not load only clears those of tables that fit their store again.
void settle_failures(Store& store, const Pipeline& pipeline, const Fitted& fitted, const Report& report,
                     bool loads);

// For `status`: gives each table and sender of the report its last failure, unless it has a new one.
void report_failures(std::span<const ledger::Failure> failures, const Pipeline& pipeline, Report& report);

}  // namespace elek
