#include "commands/incident/alarms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/incident/incidents.h"
#include "ledger/publishing/alerts.h"
#include "ledger/tables/tables.h"
#include "publish/alerts/alert.h"

namespace elek {
namespace {

struct Trouble {
  std::string subject;
  std::string cause;
  std::string name;  // of the batch, or the check and its window
  std::string title;
  std::string batch;
  std::string sender;
};

std::vector<Trouble> troubles_in(LedgerPort& transaction, const Pipeline& pipeline, const Report& report) {
  std::vector<Trouble> troubles;
  for (const TableReport& table : report.tables) {
    for (const Hold& hold : table.holds)
      troubles.push_back({table.name, std::string(name_of(hold.cause)), printable(hold.batch),
                          fmt::format("{} is stopped: {}", hold.batch, hold.message),
                          hold.is_of_the_table ? "" : hold.batch, hold.sender});
    if (table.escalated == 0) continue;
    for (const ledger::Batch& batch :
         ledger::unverified_batches(transaction, table_id_of(transaction, pipeline, table.name)))
      troubles.push_back({table.name, "escalation", printable(batch.name),
                          fmt::format("{} of {} cannot be verified, as the validator keeps failing",
                                      counted(batch.counts[Fate::unverified], "row"), batch.name),
                          batch.name, batch.sender});
  }
  for (const CheckResult& check : report.checks) {
    if (check.outcome != Outcome::fail || !check.batch.empty()) continue;
    const std::string where = check.window.empty() ? "" : " in " + check.window;
    troubles.push_back({check.on, "check", check.name + where,
                        fmt::format("{} failed{}: {}", check.name, where, check.message), "", check.sender});
  }
  return troubles;
}

void tell_changes(LedgerPort& transaction, const Pipeline& pipeline, const ledger::Incident& incident,
                  const std::vector<Trouble>& troubles, bool is_new) {
  const auto names = std::views::transform(troubles, &Trouble::name);
  const std::set<std::string> causes(names.begin(), names.end());
  constexpr Micros never_alerted = -1;
  if (pipeline.notify.is_muted && is_new)
    ledger::write_alerted(transaction, incident.id, {{}, never_alerted});
  if (pipeline.notify.is_muted) return;
  std::optional<ledger::Alerted> alerted = ledger::read_alerted(transaction, incident.id);
  if (troubles.empty()) {
    if ((alerted && alerted->causes.empty()) || has_its_cause(transaction, pipeline, incident)) return;
    raise_alert(transaction, pipeline, IncidentEvent::recovered, incident,
                alerted ? fmt::format("no longer in the way: {}", fmt::join(alerted->causes, ", "))
                        : "no longer so: " + masked_title(pipeline, incident));
    return ledger::write_alerted(transaction, incident.id, {{}, alerted ? alerted->joined_at : 0});
  }
  if (alerted && alerted->joined_at == never_alerted) {
    is_new = true;
    alerted.reset();
  }
  if (is_new)
    raise_alert(transaction, pipeline, IncidentEvent::opened, incident, masked_title(pipeline, incident));
  if (!alerted) return ledger::write_alerted(transaction, incident.id, {causes});
  const auto news = std::ranges::find_if(
      troubles, [&](const Trouble& trouble) { return !alerted->causes.contains(trouble.name); });
  const bool joins = !alerted->causes.empty();
  if (news == troubles.end() || (joins && now() - alerted->joined_at < hour)) return;
  raise_alert(transaction, pipeline, IncidentEvent::recurred, incident, news->title);
  ledger::write_alerted(transaction, incident.id, {causes, joins ? now() : alerted->joined_at});
}

}  // namespace

void update_incidents(Transaction& transaction, const Pipeline& pipeline, const Report& report) {
  std::vector<Trouble> troubles = troubles_in(transaction, pipeline, report);
  std::vector<ledger::Incident> open = ledger::read_incidents(transaction, false);
  const std::size_t known = open.size();
  std::vector<std::vector<Trouble>> of_each(known);
  for (Trouble& trouble : troubles) {
    auto incident = std::ranges::find_if(open, [&](const ledger::Incident& each) {
      return each.subject == trouble.subject && each.cause == trouble.cause && each.sender == trouble.sender;
    });
    const bool is_new = incident == open.end();
    if (is_new) {
      incident = open.insert(incident, {.subject = trouble.subject,
                                        .cause = trouble.cause,
                                        .title = printable(trouble.title),
                                        .sender = trouble.sender});
      ledger::insert_incident(transaction, *incident, "elek");
      of_each.emplace_back();
    }
    if (!trouble.batch.empty() && ledger::link_batch(transaction, *incident, trouble.batch) && !is_new)
      ledger::add_note(transaction, *incident, "elek", printable(trouble.title));
    of_each[static_cast<std::size_t>(incident - open.begin())].push_back(std::move(trouble));
  }
  for (std::size_t index = 0; index < open.size(); ++index)
    if (open[index].cause != "manual")
      tell_changes(transaction, pipeline, open[index], of_each[index], index >= known);
}

}  // namespace elek
