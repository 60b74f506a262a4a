#pragma once

#include "schema/report.h"
#include "store/store.h"

namespace elek::ledger {

// Notes what a run did with a model, unless that was nothing and nothing has changed.
void record_build(Transaction& transaction, std::int64_t run_id, const ModelReport& model);
std::optional<ModelReport> latest_build(Transaction& transaction, const std::string& model,
                                        bool published_only = false);

}  // namespace elek::ledger
