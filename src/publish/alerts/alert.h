#pragma once

#include "ledger/publishing/incidents.h"
#include "spec/pipeline.h"

namespace elek {

enum class IncidentEvent : std::uint8_t { opened, closed, recovered, recurred };

// Puts an alert into the outbox, if the pipeline has a receiver. `title` says what has happened now.
void raise_alert(LedgerPort& transaction, const Pipeline& pipeline, IncidentEvent event,
                 const ledger::Incident& incident, const std::string& title);

// That a run has failed. `cause` is "usage" or "unavailable".
std::string failure_alert(const Pipeline& pipeline, std::string_view cause, const std::string& table,
                          const std::string& sender, const std::string& what);

}  // namespace elek
