// The outbox. An alert commits with what caused it, and stays until its receiver has taken it.
#pragma once

#include <set>

#include "store/store.h"

namespace elek::ledger {

void add_alert(LedgerPort& transaction, const std::string& body);
// Adds nothing if a failure with this cause has been raised since the last `clear_failures`.
void add_failure(LedgerPort& transaction, const std::string& cause, const std::string& body);
void clear_failures(LedgerPort& transaction, const std::set<std::string>& lasting);
std::int64_t count_unsent_alerts(LedgerPort& transaction);

struct UnsentAlert {
  std::int64_t id;
  std::string body;
};
// The oldest few, for this process alone until then. None while another that may still live has any.
std::vector<UnsentAlert> lease_alerts(LedgerPort& transaction, Micros until);
// Ends the lease.
void settle_alerts(LedgerPort& transaction, std::span<const std::int64_t> sent);

// What has been told of an incident.
struct Alerted {
  std::set<std::string> causes;  // batches or checks; none once it has recovered
  Micros joined_at = 0;          // when the last that joined it was told
};
// Nothing until the incident is first looked at.
std::optional<Alerted> read_alerted(LedgerPort& transaction, std::int64_t incident_id);
void write_alerted(LedgerPort& transaction, std::int64_t incident_id, const Alerted& alerted);

}  // namespace elek::ledger
