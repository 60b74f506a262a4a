#include "commands/incident/incidents.h"
#include "api/api.h"
#include "api/perform.h"
#include "base/unicode.h"
#include "commands/change/undo.h"
#include "commands/incident/close.h"
#include "ledger/format.h"
#include "ledger/runs.h"
#include "publish/alerts/alert.h"
#include "publish/alerts/sender.h"
#include "publish/publish.h"

namespace elek::api {

namespace {

Report read_incidents(const IncidentRequest& request, const Environment& environment,
                      const std::function<void(Transaction&, const Pipeline&, Report&)>& work) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    work(*ledger::open_upgraded(pipeline.store, StoreAccess::read, session.resources)->read(), pipeline,
         session.report);
  });
}

// `work` returns the incident if it is to be committed.
Report change_incident(
    const IncidentRequest& request, bool is_news, const Environment& environment,
    const std::function<std::optional<ledger::Incident>(Transaction&, const Pipeline&, Report&)>& work) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    const auto store = open_existing_store(pipeline, StoreAccess::write, session);
    auto transaction = store->write();
    const auto incident = work(*transaction, pipeline, session.report);
    if (!incident) return;
    if (is_news && pipeline.notify.alerts) {
      raise_alert(*transaction, pipeline,
                  incident->closed_at.empty() ? IncidentEvent::opened : IncidentEvent::closed, *incident,
                  incident->title);
    }
    transaction->commit();
    transaction.reset();
    session.report.listings.push_back(incident_listing(pipeline, {&*incident, 1}));
    if (is_news) AlertSender(pipeline, store.get(), session.report).flush();
  });
}
}  // namespace

Report list_incidents(const IncidentRequest& request, const Environment& environment) {
  return read_incidents(request, environment,
                        [](Transaction& transaction, const Pipeline& pipeline, Report& report) {
                          elek::list_incidents(transaction, pipeline, true, report);
                          if (report.listings.back().rows.empty())
                            report.messages.emplace_back("There has been no incident.");
                        });
}

Report show_incident(const IncidentRequest& request, const Environment& environment) {
  return read_incidents(
      request, environment, [&](Transaction& transaction, const Pipeline& pipeline, Report& report) {
        elek::show_incident({transaction, pipeline, find_incident(transaction, request.incident)}, report);
        Report audit;
        read_publication(transaction, pipeline, audit);
        offer_undo(transaction, pipeline, audit);
        std::ranges::move(audit.advice, std::back_inserter(report.advice));
      });
}

Report open_incident(const IncidentRequest& request, const Environment& environment) {
  return change_incident(request, true, environment,
                         [&](Transaction& transaction, const Pipeline& pipeline, Report&) {
                           return open_incident_by_hand(transaction, pipeline, request.text, request.table,
                                                        request.closing.batches);
                         });
}

Report note_incident(const IncidentRequest& request, const Environment& environment) {
  return change_incident(
      request, false, environment, [&](Transaction& transaction, const Pipeline&, Report&) {
        ledger::Incident incident = find_incident(transaction, request.incident);
        ledger::add_note(transaction, incident, ledger::current_user(), printable(request.text));
        return incident;
      });
}

Report close_incident(const IncidentRequest& request, const Environment& environment) {
  return change_incident(
      request, true, environment, [&](Transaction& transaction, const Pipeline& pipeline, Report& report) {
        ledger::Incident incident = find_incident(transaction, request.incident);
        return elek::close_incident(transaction, pipeline, incident, request.closing, report)
                   ? std::optional(incident)
                   : std::nullopt;
      });
}

}  // namespace elek::api
