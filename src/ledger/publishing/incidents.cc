#include "ledger/publishing/incidents.h"
#include <fmt/format.h>
#include <algorithm>
#include "base/text.h"

namespace elek::ledger {

std::vector<Incident> read_incidents(LedgerPort& transaction, bool closed_too) {
  std::vector<Incident> incidents;
  transaction.query(
      fmt::format(
          "SELECT id, name, subject, cause, title, opened_at, closed_at, root_cause, fix, sender FROM "
          "_elek_incidents {} ORDER BY id",
          closed_too ? "" : "WHERE closed_at IS NULL"),
      {}, [&](SqlRow row) {
        incidents.push_back({row[0].integer(), row[1].text(), row[2].text(), row[3].text(), row[4].text(),
                             row[5].text(), row[6].text(), row[7].text(), row[8].text(), row[9].text()});
      });
  return incidents;
}

void insert_incident(LedgerPort& transaction, Incident& incident, const std::string& who) {
  transaction.lock_ledger();
  incident.opened_at = timestamp_text(now());
  const std::string prefix =
      fmt::format("DQ-INCIDENT-{}-", replace_all(incident.opened_at.substr(0, 10), "-", ""));
  incident.name = fmt::format(
      "{}{:03}", prefix,
      1 + transaction.integer("SELECT count(*) FROM _elek_incidents WHERE name LIKE ?", {prefix + '%'}));
  incident.id = transaction.integer(
      "INSERT INTO _elek_incidents (name, subject, cause, title, opened_at, sender) VALUES (?, ?, ?, ?, ?, "
      "?) RETURNING "
      "id",
      {incident.name, incident.subject, incident.cause, incident.title, incident.opened_at,
       SqlValue::unless_empty(incident.sender)});
  add_note(transaction, incident, who, "opened: " + incident.title);
}

void close_incident(LedgerPort& transaction, Incident& incident) {
  incident.closed_at = timestamp_text(now());
  transaction.execute("UPDATE _elek_incidents SET closed_at = ?, root_cause = ?, fix = ? WHERE id = ?",
                      {incident.closed_at, incident.root_cause, incident.fix, incident.id});
}

void add_note(LedgerPort& transaction, const Incident& incident, const std::string& who,
              const std::string& text) {
  transaction.execute("INSERT INTO _elek_notes (incident_id, noted_at, who, text) VALUES (?, ?, ?, ?)",
                      {incident.id, timestamp_text(now()), who, text});
}

bool link_batch(LedgerPort& transaction, const Incident& incident, const std::string& batch) {
  if (std::ranges::contains(linked_batches(transaction, incident), batch)) return false;
  transaction.execute("INSERT INTO _elek_incident_batches VALUES (?, ?)", {incident.id, batch});
  return true;
}

std::vector<std::string> linked_batches(LedgerPort& transaction, const Incident& incident) {
  std::vector<std::string> names;
  transaction.query("SELECT batch FROM _elek_incident_batches WHERE incident_id = ? ORDER BY batch",
                    {incident.id}, [&](SqlRow row) { names.push_back(row[0].text()); });
  return names;
}

std::vector<IncidentEvent> timeline(LedgerPort& transaction, const Incident& incident) {
  std::vector<IncidentEvent> events;
  const auto add = [&](SqlRow row) { events.push_back({row[0].text(), row[1].text(), row[2].text()}); };
  constexpr std::string_view its_own =
      "table_name = ? AND batch IN (SELECT batch FROM _elek_incident_batches WHERE incident_id = ?)";
  transaction.query("SELECT noted_at, who, text FROM _elek_notes WHERE incident_id = ? ORDER BY id",
                    {incident.id}, add);
  transaction.query(
      fmt::format(
          "SELECT decided_at, who, action || ' (' || batch || '): ' || why FROM elek_decisions WHERE {}",
          its_own),
      {incident.subject, incident.id}, add);
  transaction.query(fmt::format("SELECT recorded_at, 'elek', 'committed version ' || version || ' of ' || "
                                "batch FROM elek_batches WHERE state = 'committed' AND {}",
                                its_own),
                    {incident.subject, incident.id}, add);
  transaction.query(
      "SELECT waived_at, who, 'waived ' || name || ': ' || why FROM elek_waivers WHERE table_name = ? AND "
      "waived_at >= ?",
      {incident.subject, incident.opened_at}, add);
  if (!incident.closed_at.empty())
    std::erase_if(events, [&](const IncidentEvent& event) {
      return event.who == "elek" && event.at > incident.closed_at;
    });
  std::ranges::stable_sort(events, {}, &IncidentEvent::at);
  return events;
}

}  // namespace elek::ledger
