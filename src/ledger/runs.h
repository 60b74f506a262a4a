#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "results/report.h"
#include "store/store.h"

namespace elek::ledger {

std::int64_t start_run(LedgerPort& transaction, std::string_view command);
// A run that was killed, or lost its store, is never finished.
void finish_run(LedgerPort& transaction, std::int64_t run_id, const Report& report);

// Empty if it has not, or is pruned.
std::string finished_at(LedgerPort& transaction, std::int64_t run_id);
// Empty if there has been none.
std::string latest_run_start(LedgerPort& transaction);

// Who is giving this command: ELEK_USER, or else the login name.
std::string current_user();

}  // namespace elek::ledger
