#include "commands/incident/incidents.h"

#include <fmt/format.h>
#include <ranges>
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/publishing/builds.h"
#include "ledger/publishing/checks.h"
#include "ledger/runs.h"
#include "ledger/tables/tables.h"
#include "spec/masked_report.h"
#include "spec/selection.h"

namespace elek {

std::int64_t table_id_of(LedgerPort& transaction, const Pipeline& pipeline, const std::string& name) {
  const auto table =
      std::ranges::find(pipeline.tables, name, [](const TableSettings& each) { return each.subject.name; });
  return table != pipeline.tables.end() ? ledger::find_table(transaction, table->subject.target).value_or(0)
                                        : 0;
}

bool has_its_cause(LedgerPort& transaction, const Pipeline& pipeline, const ledger::Incident& incident) {
  const std::int64_t table_id = table_id_of(transaction, pipeline, incident.subject);
  if (const TableSettings* table = table_behind(pipeline, incident.subject);
      table != nullptr && table->copy && !table->copy->change.empty() &&
      incident.cause == name_of(Cause::schema))
    return true;
  if (incident.cause == "escalation")
    return std::ranges::contains(ledger::unverified_batches(transaction, table_id), incident.sender,
                                 &ledger::Batch::sender);
  for (const ledger::Batch& batch : ledger::stopped_batches(transaction, table_id))
    if (batch.sender == incident.sender &&
        name_of(ledger::read_hold(transaction, batch.id).cause) == incident.cause)
      return true;
  if (incident.cause != "check") return false;
  // A model that is not built has not been checked either.
  const auto build = ledger::latest_build(transaction, incident.subject);
  return (build && !build->published) ||
         std::ranges::any_of(ledger::standing_results(transaction, incident.subject),
                             [&](const CheckResult& check) {
                               return check.outcome == Outcome::fail && check.sender == incident.sender;
                             });
}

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
  const auto incidents = ledger::exists(transaction) ? ledger::read_incidents(transaction, closed_too)
                                                     : std::vector<ledger::Incident>();
  Listing listing = incident_listing(pipeline, incidents);
  listing.columns.emplace_back("has_cause");
  std::int64_t without_cause = 0;
  for (const auto [incident, row] : std::views::zip(incidents, listing.rows)) {
    const bool has_cause = incident.closed_at.empty() &&
                           (incident.cause == "manual" || has_its_cause(transaction, pipeline, incident));
    row.emplace_back("", has_cause ? "true" : "false");
    if (has_cause || closed_too) continue;
    ++without_cause;
    for (Listing::Cell& cell : row) cell.text.clear();
  }
  report.listings.push_back(std::move(listing));
  if (without_cause != 0)
    report.messages.push_back(fmt::format(
        "{} open, though nothing is stopped by {} any more; see elek incident list.",
        counted(without_cause, "incident is", "incidents are"), without_cause == 1 ? "it" : "them"));
}

}  // namespace elek
