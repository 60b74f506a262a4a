// Runs, and the results of their checks.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "schema/report.h"
#include "store/store.h"

namespace elek::ledger {

std::int64_t start_run(Transaction& transaction, std::string_view command);
// A run that was killed, or lost its store, is never finished.
void finish_run(Transaction& transaction, std::int64_t run_id, const Report& report);

void record_checks(Transaction& transaction, std::int64_t run_id, std::span<const CheckResult> results);
// What the last run to evaluate this check on the whole table found.
std::vector<CheckResult> latest_results(Transaction& transaction, const std::string& subject,
                                        const std::string& name);

}  // namespace elek::ledger
