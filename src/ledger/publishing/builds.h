#pragma once

#include "results/report.h"
#include "store/store.h"

namespace elek::ledger {

// Notes what a run did with a model, unless that was nothing and nothing has changed.
void record_build(LedgerPort& transaction, std::int64_t run_id, const ModelReport& model, bool is_idle);
std::vector<std::string> built_models(LedgerPort& transaction);
std::optional<ModelReport> latest_build(LedgerPort& transaction, const std::string& model,
                                        bool published_only = false);

}  // namespace elek::ledger
