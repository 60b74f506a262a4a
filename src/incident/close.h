#pragma once

#include "incident/dossier.h"
#include "schema/closing.h"

namespace elek {

// `elek incident close`. Returns whether it is closed; the report says what is missing if not.
bool close_incident(Transaction& transaction, const Pipeline& pipeline, ledger::Incident& incident,
                    const Closing& closing, Report& report);

}  // namespace elek
