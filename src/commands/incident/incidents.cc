#include "commands/incident/incidents.h"

#include <fmt/format.h>
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/runs.h"
#include "ledger/tables/tables.h"
#include "spec/masked_report.h"

namespace elek {

void link_batches(Transaction& transaction, const ledger::Incident& incident,
                  const std::vector<std::string>& batches) {
  for (const std::string& batch : batches) {
    if (!ledger::has_batch(transaction, incident.subject, batch))
      throw Error(ErrorKind::usage, "the incident's table has no batch " + in_quotes(batch), {},
                  "the view elek_batches lists them");
    ledger::link_batch(transaction, incident, batch);
  }
}

ledger::Incident open_incident_by_hand(Transaction& transaction, const Pipeline& pipeline,
                                       const std::string& title, const std::string& table,
                                       const std::vector<std::string>& batches) {
  if (trim(title).empty()) throw Error(ErrorKind::usage, "say what is wrong, as the incident's title");
  ledger::Incident incident{.cause = "manual", .title = printable(title)};
  if (!table.empty() || pipeline.tables.size() == 1)
    incident.subject = (table.empty() ? pipeline.tables[0] : pipeline.table(table)).subject.name;
  ledger::insert_incident(transaction, incident, ledger::current_user());
  link_batches(transaction, incident, batches);
  return incident;
}

ledger::Incident find_incident(Transaction& transaction, const std::string& name) {
  std::vector<ledger::Incident> found = ledger::exists(transaction)
                                            ? ledger::read_incidents(transaction, true)
                                            : std::vector<ledger::Incident>();
  std::erase_if(found, [&](const ledger::Incident& incident) {
    return name.empty() ? !incident.closed_at.empty()
                        : !to_lower('-' + incident.name).ends_with(to_lower('-' + name));
  });
  if (found.size() == 1) return found[0];
  throw Error(ErrorKind::usage,
              found.empty()
                  ? (name.empty() ? "no incident is open" : "there is no incident " + in_quotes(name))
                  : "several incidents fit, so name one",
              {}, "see elek incident list");
}

std::string masked_title(const Pipeline& pipeline, const ledger::Incident& incident) {
  return incident.cause == "manual" ? incident.title : masking_of(pipeline, incident.subject)(incident.title);
}

Listing incident_listing(const Pipeline& pipeline, std::span<const ledger::Incident> incidents) {
  Listing listing{"incidents", {"id", "state", "table", "cause", "title", "opened_at", "source"}};
  for (const ledger::Incident& incident : incidents) {
    constexpr std::size_t title_max = 60;
    Listing::Cell title(masked_title(pipeline, incident));
    if (title.text.size() > title_max && title.text.rfind(' ', title_max) != std::string::npos)
      title.text = title.text.substr(0, title.text.rfind(' ', title_max)) + " ...";
    listing.rows.push_back({incident.name, incident.closed_at.empty() ? "open" : "closed",
                            Listing::Cell::unless_empty(incident.subject), incident.cause, title,
                            Listing::Cell("", Listing::Cell(incident.opened_at).json),
                            Listing::Cell::unless_empty(incident.sender)});
  }
  return listing;
}

void list_incidents(Transaction& transaction, const Pipeline& pipeline, bool closed_too, Report& report) {
  report.listings.push_back(incident_listing(pipeline, ledger::exists(transaction)
                                                           ? ledger::read_incidents(transaction, closed_too)
                                                           : std::vector<ledger::Incident>()));
}

}  // namespace elek
