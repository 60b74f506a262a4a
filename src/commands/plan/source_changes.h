// How the columns of a table's sources differ from its contract.
#pragma once

#include "commands/plan/contract_edits.h"
#include "commands/plan/forecast.h"
#include "results/session.h"
#include "spec/pipeline.h"
#include "store/store.h"

namespace elek {

// Returns the edits that would take those columns in. A source that is down throws.
std::vector<ContractEdit> foresee_sources(Transaction& transaction, const TableSettings& table,
                                          Session& session, Forecast& forecast);

}  // namespace elek
