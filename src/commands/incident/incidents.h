#pragma once

#include "ledger/publishing/incidents.h"
#include "spec/pipeline.h"

namespace elek {

// `table` may be empty.
ledger::Incident open_incident_by_hand(Transaction& transaction, const Pipeline& pipeline,
                                       const std::string& title, const std::string& table,
                                       const std::vector<std::string>& batches);
// Throws a usage Error if the incident's table has no such batch.
void link_batches(Transaction& transaction, const ledger::Incident& incident,
                  const std::vector<std::string>& batches);

// By its name or the end of it; if `name` is empty, the only open one.
ledger::Incident find_incident(Transaction& transaction, const std::string& name);
// 0 if the pipeline or the store has no table of this name.
std::int64_t table_id_of(LedgerPort& transaction, const Pipeline& pipeline, const std::string& name);
// A command reports only on what it has touched, so this is for the ledger to say.
bool has_its_cause(LedgerPort& transaction, const Pipeline& pipeline, const ledger::Incident& incident);
// Unless `closed_too`, those whose cause is gone are there only for programs, and one message counts them.
void list_incidents(Transaction& transaction, const Pipeline& pipeline, bool closed_too, Report& report);
// A title may be older than a classification.
std::string masked_title(const Pipeline& pipeline, const ledger::Incident& incident);
Listing incident_listing(const Pipeline& pipeline, std::span<const ledger::Incident> incidents);

}  // namespace elek
