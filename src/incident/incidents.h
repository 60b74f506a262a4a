#pragma once

#include "ledger/incidents.h"
#include "pipeline/pipeline.h"

namespace elek {

// Opens one for each stopped batch, failed check and escalation in the report, unless its table has
// one open for that cause. Returns the new ones.
std::vector<ledger::Incident> open_incidents(Transaction& transaction, const Pipeline& pipeline,
                                             const Report& report);
// `table` may be empty.
ledger::Incident open_incident_by_hand(Transaction& transaction, const Pipeline& pipeline,
                                       const std::string& title, const std::string& table,
                                       const std::vector<std::string>& batches);
// Throws a usage Error if the incident's table has no such batch.
void link_batches(Transaction& transaction, const ledger::Incident& incident,
                  const std::vector<std::string>& batches);

// By its name or the end of it; if `name` is empty, the only open one.
ledger::Incident find_incident(Transaction& transaction, const std::string& name);
void list_incidents(Transaction& transaction, bool closed_too, Report& report);
Listing incident_listing(std::span<const ledger::Incident> incidents);

// Tells the pipeline's webhook that it was opened or closed. A failure is only a warning.
void notify(const Pipeline& pipeline, const ledger::Incident& incident, Report& report);

}  // namespace elek
