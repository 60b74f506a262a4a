// Questions about a row or a day, and a table's life.
#include <fmt/format.h>

#include "api/perform.h"
#include "base/text.h"
#include "commands/answers/show.h"
#include "commands/answers/why.h"
#include "commands/change/reload.h"
#include "commands/life/drop.h"
#include "commands/life/move.h"
#include "feeds/files/pending.h"

namespace elek::api {

Report why(const WhyRequest& request, const Environment& environment) {
  return perform_on(request.pipeline, environment,
                    [&](const Pipeline& pipeline, Session& session) {
                      tell_why(pipeline, request.table, request.key, session);
                    },
                    {.table = request.table});
}

Report show(const ShowRequest& request, const Environment& environment) {
  return perform_on(
      request.pipeline, environment,
      [&](const Pipeline& pipeline, Session& session) {
        elek::show(pipeline,
                   {request.table, request.as_of, request.since, request.sender, request.out, request.limit},
                   session);
      },
      {.table = request.table});
}

Report reload(const ReloadRequest& request, const Environment& environment) {
  return perform_on(request.pipeline, environment,
                    [&](const Pipeline& pipeline, Session& session) {
                      require_reason(request.why);
                      const ReloadJob job{pipeline.table(request.table).name(),
                                          request.sender,
                                          parse_interval(request.from, request.to),
                                          request.why,
                                          request.force,
                                          request.accept};
                      require_a_run(pipeline, session);
                      Run run(pipeline, "reload", request.dry_run, session);
                      elek::reload(run, job);
                      run.finish();
                    },
                    {.table = request.table});
}

Report move_store(const MoveRequest& request, const Environment& environment) {
  PipelineRequest moved = request.pipeline;
  moved.store = request.store;
  Report report =
      perform_masked(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
        if (!request.why.empty()) require_reason(request.why);
        require_a_run(pipeline, session);
        elek::move_store(pipeline, {request.store, request.why, request.dry_run}, session);
        if (request.dry_run) return;
        Pipeline there = open_pipeline(moved, {}, session);
        there.store.overridden = pipeline.store.location;
        session.report.messages.push_back(
            fmt::format("The store is now {}; set the pipeline's store to it. {} refuses to load, but keeps "
                        "its rows until you delete it.",
                        place_of_store(there.store), place_of_store(pipeline.store)));
        // This ends the move, makes the indexes, and hands the exports over.
        Run run(there, "move", false, session);
        run.publish();
        run.finish();
      });
  if (report.error) report.advice.clear();
  if (!report.error) advise(report, moved);
  return report;
}

Report drop(const DropRequest& request, const Environment& environment) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    require_reason(request.why);
    require_a_run(pipeline, session);
    drop_table(pipeline, {request.table, request.why, request.dry_run}, session);
  });
}

}  // namespace elek::api
