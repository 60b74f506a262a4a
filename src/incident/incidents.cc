#include "incident/incidents.h"

#include <fmt/format.h>
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/batches.h"
#include "ledger/format.h"
#include "ledger/runs.h"
#include "ledger/tables.h"

namespace elek {

std::vector<ledger::Incident> open_incidents(Transaction& transaction, const Pipeline& pipeline,
                                             const Report& report) {
  std::vector<ledger::Incident> opened;
  const auto raise = [&](const std::string& subject, std::string_view cause, const std::string& title,
                         const std::string& batch) {
    std::vector<ledger::Incident> open = ledger::select_incidents(
        transaction, "subject = ? AND cause = ? AND closed_at IS NULL", {subject, cause});
    const bool is_new = open.empty();
    if (is_new) {
      ledger::insert_incident(
          transaction,
          open.emplace_back(
              ledger::Incident{.subject = subject, .cause = std::string(cause), .title = printable(title)}),
          "elek");
      opened.push_back(open[0]);
    }
    if (!batch.empty() && ledger::link_batch(transaction, open[0], batch) && !is_new)
      ledger::add_note(transaction, open[0], "elek", printable(title));
  };
  for (const TableReport& table : report.tables) {
    for (const Hold& hold : table.holds)
      raise(table.name, name_of(hold.cause), fmt::format("{} is stopped: {}", hold.batch, hold.message),
            hold.batch);
    if (table.escalated == 0) continue;
    for (const ledger::Batch& batch : ledger::unverified_batches(
             transaction,
             ledger::find_table(transaction, pipeline.table(table.name).subject.target).value_or(0)))
      raise(table.name, "escalation",
            fmt::format("{} of {} cannot be verified, as the validator keeps failing",
                        counted(batch.counts[Fate::unverified], "row"), batch.name),
            batch.name);
  }
  for (const CheckResult& check : report.checks)
    if (check.outcome == Outcome::fail && check.batch.empty())
      raise(check.on, "check",
            fmt::format("{} failed{}{}: {}", check.name, check.window.empty() ? "" : " in ", check.window,
                        check.message),
            "");
  return opened;
}

void link_batches(Transaction& transaction, const ledger::Incident& incident,
                  const std::vector<std::string>& batches) {
  for (const std::string& batch : batches) {
    if (transaction.integer("SELECT count(*) FROM elek_batches WHERE table_name = ? AND batch = ?",
                            {incident.subject, batch}) == 0)
      throw Error(ErrorKind::usage, "the incident's table has no batch " + in_quotes(batch), {},
                  "the view elek_batches lists them");
    ledger::link_batch(transaction, incident, batch);
  }
}

ledger::Incident open_incident_by_hand(Transaction& transaction, const Pipeline& pipeline,
                                       const std::string& title, const std::string& table,
                                       const std::vector<std::string>& batches) {
  if (trim(title).empty()) throw Error(ErrorKind::usage, "say what is wrong, as the incident's title");
  ledger::prepare(transaction);
  ledger::Incident incident{.cause = "manual", .title = printable(title)};
  if (!table.empty() || pipeline.tables.size() == 1)
    incident.subject = (table.empty() ? pipeline.tables[0] : pipeline.table(table)).subject.name;
  ledger::insert_incident(transaction, incident, ledger::current_user());
  link_batches(transaction, incident, batches);
  return incident;
}

ledger::Incident find_incident(Transaction& transaction, const std::string& name) {
  std::vector<ledger::Incident> found = ledger::exists(transaction)
                                            ? ledger::select_incidents(transaction, "1 = 1")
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

Listing incident_listing(std::span<const ledger::Incident> incidents) {
  Listing listing{"incidents", {"id", "state", "table", "cause", "title", "opened_at"}};
  for (const ledger::Incident& incident : incidents) {
    constexpr std::size_t title_max = 60;
    Listing::Cell title(incident.title);
    if (title.text.size() > title_max && title.text.rfind(' ', title_max) != std::string::npos)
      title.text = title.text.substr(0, title.text.rfind(' ', title_max)) + " ...";
    listing.rows.push_back({incident.name, incident.closed_at.empty() ? "open" : "closed",
                            Listing::Cell::unless_empty(incident.subject), incident.cause, title,
                            Listing::Cell("", Listing::Cell(incident.opened_at).json)});
  }
  return listing;
}

void list_incidents(Transaction& transaction, bool closed_too, Report& report) {
  report.listings.push_back(
      incident_listing(ledger::exists(transaction)
                           ? ledger::select_incidents(transaction, closed_too ? "1 = 1" : "closed_at IS NULL")
                           : std::vector<ledger::Incident>()));
}

void notify(const Pipeline& pipeline, const ledger::Incident& incident, Report& report) {
  if (!pipeline.notify) return;
  const std::string event = incident.closed_at.empty() ? "opened" : "closed";
  const std::vector<Column> keys{{"event"}, {"id"}, {"table"}, {"cause"}, {"title"}, {"text"}};
  std::string json;
  append_json(json,
              std::array{Value::text(event), Value::text(incident.name), Value::text(incident.subject),
                         Value::text(incident.cause), Value::text(incident.title),
                         Value::text(fmt::format("{} {} (cause: {})", incident.name, event, incident.cause))},
              keys);
  if (const auto answer = HttpClient(*pipeline.notify).post(json); !answer)
    report.warn(
        fmt::format("notify was not told that {} was {}: {}", incident.name, event, answer.error().what));
}

}  // namespace elek
