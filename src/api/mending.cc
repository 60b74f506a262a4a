#include "api/api.h"
#include "api/perform.h"
#include "replay/quarantine.h"
#include "replay/replay.h"
#include "run/commands.h"

namespace elek::api {

namespace {

Report perform_run(const PipelineRequest& request, std::string_view command, bool dry_run,
                   const Environment& environment, const std::function<void(Run&)>& work) {
  return perform_on(request, environment, [&](const Pipeline& pipeline, Session& session) {
    open_existing_store(pipeline, StoreAccess::read, session);
    Run run(pipeline, command, dry_run, session);
    work(run);
    run.finish();
  });
}

Report decide(const DecisionRequest& request, std::string_view command, const Environment& environment,
              const std::function<void(Run&)>& work) {
  return perform_run(request.pipeline, command, request.dry_run, environment, [&](Run& run) {
    require_reason(request.why);
    work(run);
    if (!request.dry_run) run.session.report.advice.push_back({"Load what waited, and publish", "run"});
  });
}

Report on_quarantine(const QuarantineRequest& request, bool writes, const Environment& environment,
                     const std::function<void(Transaction&, const Selection&, Report&)>& work) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    const auto store = writes ? open_existing_store(pipeline, StoreAccess::write, session)
                              : open_store(pipeline.store, StoreAccess::read, session.resources);
    const auto transaction = writes ? store->write() : store->read();
    work(*transaction, Selection(*transaction, pipeline, request.filter), session.report);
    if (writes && !request.dry_run) transaction->commit();
  });
}
}  // namespace

Report release(const DecisionRequest& request, const Environment& environment) {
  return decide(request, "release", environment, [&](Run& run) {
    release_batch(run, {request.table, request.batch}, request.why, request.to_quarantine);
  });
}

Report discard(const DecisionRequest& request, const Environment& environment) {
  return decide(request, "discard", environment,
                [&](Run& run) { discard_batch(run, {request.table, request.batch}, request.why); });
}

Report replay(const ReplayRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "replay", request.dry_run, environment,
                     [&](Run& run) { elek::replay(run, request.filter, request.fixed, request.overwrite); });
}

Report list_quarantine(const QuarantineRequest& request, const Environment& environment) {
  return on_quarantine(request, false, environment,
                       [&](Transaction&, const Selection& selection, Report& report) {
                         elek::list_quarantine(selection, request.limit, report);
                       });
}

Report export_quarantine(const QuarantineRequest& request, const Environment& environment) {
  return on_quarantine(request, false, environment,
                       [&](Transaction&, const Selection& selection, Report& report) {
                         elek::export_quarantine(selection, request.file, report);
                       });
}

Report discard_quarantine(const QuarantineRequest& request, const Environment& environment) {
  return on_quarantine(request, true, environment,
                       [&](Transaction& transaction, const Selection& selection, Report& report) {
                         require_reason(request.why);
                         elek::discard_quarantine(transaction, selection, request.why, report);
                       });
}

Report purge_quarantine(const QuarantineRequest& request, const Environment& environment) {
  QuarantineRequest closed = request;
  closed.filter.state = "all";
  return on_quarantine(
      closed, true, environment, [&](Transaction& transaction, const Selection& selection, Report& report) {
        elek::purge_quarantine(
            transaction, selection,
            Setting(Setting::Shape::scalar, {"--older-than"}, request.older_than).duration(), report);
      });
}

}  // namespace elek::api
