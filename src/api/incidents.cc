#include "incident/incidents.h"
#include "api/api.h"
#include "api/perform.h"
#include "base/unicode.h"
#include "incident/close.h"
#include "ledger/runs.h"

namespace elek::api {

namespace {

Report read_incidents(const IncidentRequest& request, const Environment& environment,
                      const std::function<void(Transaction&, const Pipeline&, Report&)>& work) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    work(*open_store(pipeline.store, StoreAccess::read, session.resources)->read(), pipeline, session.report);
  });
}

// `work` returns the incident if it is to be committed.
Report change_incident(
    const IncidentRequest& request, bool is_news, const Environment& environment,
    const std::function<std::optional<ledger::Incident>(Transaction&, const Pipeline&, Report&)>& work) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    const auto store = open_existing_store(pipeline, StoreAccess::write, session);
    const auto transaction = store->write();
    const auto incident = work(*transaction, pipeline, session.report);
    if (!incident) return;
    transaction->commit();
    session.report.listings.push_back(incident_listing({&*incident, 1}));
    if (is_news) notify(pipeline, *incident, session.report);
  });
}
}  // namespace

Report list_incidents(const IncidentRequest& request, const Environment& environment) {
  return read_incidents(request, environment, [](Transaction& transaction, const Pipeline&, Report& report) {
    elek::list_incidents(transaction, true, report);
    if (report.listings.back().rows.empty()) report.messages.emplace_back("There has been no incident.");
  });
}

Report show_incident(const IncidentRequest& request, const Environment& environment) {
  return read_incidents(
      request, environment, [&](Transaction& transaction, const Pipeline& pipeline, Report& report) {
        elek::show_incident({transaction, pipeline, find_incident(transaction, request.incident)}, report);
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
