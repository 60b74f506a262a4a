#pragma once

#include "commands/incident/details.h"
#include "results/closing.h"

namespace elek {

// `elek incident close`. Returns whether it is closed; the report says what is missing if not.
bool close_incident(Transaction& transaction, const Pipeline& pipeline, ledger::Incident& incident,
                    const Closing& closing, Report& report);

}  // namespace elek
