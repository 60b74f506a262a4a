#pragma once

#include "store/store.h"

namespace elek::ledger {

struct Incident {
  std::int64_t id = 0;
  std::string name;     // DQ-INCIDENT-20260701-001
  std::string subject;  // a table or model; may be empty if a person opened it
  std::string cause;    // of a hold, or "check", "escalation" or "manual"
  std::string title;
  std::string opened_at;
  std::string closed_at;
  std::string root_cause;
  std::string fix;
  std::string sender;
};

struct IncidentEvent {
  std::string at;
  std::string who;
  std::string text;
};

std::vector<Incident> read_incidents(LedgerPort& transaction, bool closed_too);
// Gives it its id, name and time.
void insert_incident(LedgerPort& transaction, Incident& incident, const std::string& who);
// Sets its time, and stores that with its root cause and fix.
void close_incident(LedgerPort& transaction, Incident& incident);
void add_note(LedgerPort& transaction, const Incident& incident, const std::string& who,
              const std::string& text);

// Returns whether it is new to the incident.
bool link_batch(LedgerPort& transaction, const Incident& incident, const std::string& batch);
// The names of its files, each of which stands for all its versions.
std::vector<std::string> linked_batches(LedgerPort& transaction, const Incident& incident);
// Its notes, what became of its batches, and what people decided, in order.
std::vector<IncidentEvent> timeline(LedgerPort& transaction, const Incident& incident);

}  // namespace elek::ledger
