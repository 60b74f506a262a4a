#pragma once

#include "base/yaml/setting.h"
#include "read/arrow_module.h"
#include "results/session.h"

namespace elek {

// Runs a chain of verbs on tables in memory, in a temporary store, and reports its trace.
// `chain` has `steps` and perhaps a `window`. It starts from the first table, and may join the others.
Data compute_frame(const std::vector<std::pair<std::string, Data>>& tables, const Setting& chain,
                   Session& session);

}  // namespace elek
