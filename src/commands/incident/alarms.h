#pragma once

#include "spec/pipeline.h"
#include "store/store.h"

namespace elek {

// Opens an incident for each stopped batch, failed check and escalation in the report, unless its table has
// one open for that cause. Raises an alert for each that opens, recovers or recurs.
void update_incidents(Transaction& transaction, const Pipeline& pipeline, const Report& report);

}  // namespace elek
