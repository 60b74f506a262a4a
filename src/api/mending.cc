#include "api/api.h"
#include "api/perform.h"
#include "base/text.h"
#include "batch/gate/witness.h"
#include "commands/change/migrate.h"
#include "commands/change/prune.h"
#include "commands/change/undo.h"
#include "commands/copy/accept.h"
#include "commands/forget/forget.h"
#include "commands/load/commands.h"
#include "commands/load/detach.h"
#include "commands/replay/quarantine.h"
#include "commands/replay/replay.h"
#include "commands/verify/verify.h"
#include "ledger/format.h"

namespace elek::api {

namespace {

Report perform_run(const PipelineRequest& request, std::string_view command, bool dry_run,
                   const Environment& environment, const std::string& table,
                   const std::function<void(Run&)>& work) {
  return perform_on(request, environment,
                    [&](const Pipeline& pipeline, Session& session) {
                      require_a_run(pipeline, session);
                      // To make a dropped table anew would wipe its history, which is no job for an audit.
                      Run run(pipeline, command, dry_run, session, {.first = [&](Transaction& transaction) {
                                for (const TableSettings& each : pipeline.tables)
                                  if (command == "verify" && each.pick != Pick::no)
                                    require_not_dropped(transaction, each);
                              }});
                      work(run);
                      run.finish();
                    },
                    {.table = table});
}

Report on_quarantine(const QuarantineRequest& request, bool writes, const Environment& environment,
                     const std::function<void(Transaction&, const Selection&, Report&)>& work) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    const auto store =
        writes ? open_existing_store(pipeline, request.dry_run ? StoreAccess::rehearsal : StoreAccess::write,
                                     session)
               : ledger::open_upgraded(pipeline.store, StoreAccess::read, session.resources);
    const auto transaction = writes ? store->write() : store->read();
    work(*transaction, Selection(*transaction, pipeline, request.filter), session.report);
    if (writes && !request.dry_run) transaction->commit();
  });
}
}  // namespace

Report release(const DecisionRequest& request, const Environment& environment) {
  const BatchChoice choice{request.table, request.batch, request.sender};
  return perform_on(
      request.pipeline, environment,
      [&](const Pipeline& pipeline, Session& session) {
        require_a_run(pipeline, session);
        require_reason(request.why);
        if (const TableSettings* changed = find_changed_copy(pipeline, choice)) {
          if (request.to_quarantine)
            throw Error(ErrorKind::usage, "no rows are held, so none can go to quarantine", {request.batch});
          accept_change(
              *changed,
              [&](Catalogues catalogues) {
                return open_pipeline(request.pipeline, {std::move(catalogues), changed->name()}, session);
              },
              request.why, request.dry_run, session);
        } else {
          Run run(pipeline, "release", request.dry_run, session);
          release_batch(run, choice, request.why, request.to_quarantine);
          run.finish();
        }
        if (!request.dry_run) session.report.advice.push_back({"Load what waited, and publish", "run"});
      },
      {.table = request.table});
}

Report discard(const DecisionRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "discard", request.dry_run, environment, request.table, [&](Run& run) {
    require_reason(request.why);
    const BatchChoice choice{request.table, request.batch, request.sender};
    if (find_changed_copy(run.pipeline, choice) != nullptr)
      throw Error(ErrorKind::usage, "its source has changed, and no rows are held", {request.batch},
                  "elek release takes the table as it now is");
    discard_batch(run, choice, request.why);
    if (!request.dry_run) run.session.report.advice.push_back({"Load what waited, and publish", "run"});
  });
}

Report undo(const UndoRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "undo", request.dry_run, environment, request.table, [&](Run& run) {
    require_reason(request.why);
    if (request.batch.empty() == (request.run == 0))
      throw Error(ErrorKind::usage, "name either a batch, or a run with --run");
    elek::undo(run, {request.table, request.batch, request.sender}, request.run, request.why);
  });
}

Report migrate(const MigrateRequest& request, const Environment& environment) {
  // Only for a table that is named does it take a change of the source as it comes.
  const auto accepts = [&](const std::string& table, bool is_gone) {
    return !is_gone && equal_ignoring_case(table, request.table);
  };
  return perform_on(request.pipeline, environment,
                    [&](const Pipeline& pipeline, Session& session) {
                      require_a_run(pipeline, session);
                      if (!request.why.empty()) require_reason(request.why);
                      elek::migrate(pipeline,
                                    {request.table, request.renames, request.quarantine, request.backfill,
                                     request.drop_zeros, request.dry_run, request.why},
                                    session);
                    },
                    {{.asks_sources = !request.table.empty(), .accepts = accepts}, request.table});
}

Report forget(const ForgetRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "forget", request.dry_run, environment, "", [&](Run& run) {
    require_reason(request.why);
    if (request.where.empty()) throw Error(ErrorKind::usage, "say whose rows with --where COLUMN=VALUE");
    elek::forget(run, {request.table, request.where, request.why, request.cascade, request.blank});
  });
}

Report verify(const VerifyRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "verify", request.dry_run, environment, request.table, [&](Run& run) {
    elek::verify(run, {request.table, request.repair, request.accept, !request.no_source, request.why});
  });
}

Report detach(const DetachRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "detach", request.dry_run, environment, request.table, [&](Run& run) {
    require_reason(request.why);
    detach_table(run, request.table, request.sender, request.why);
  });
}

Report prune(const PruneRequest& request, const Environment& environment) {
  return perform_run(request.pipeline, "prune", request.dry_run, environment, "", [&](Run& run) {
    elek::prune(run, Setting(Setting::Shape::scalar, {"--older-than"}, request.older_than).duration());
  });
}

Report replay(const ReplayRequest& request, const Environment& environment) {
  return perform_run(
      request.pipeline, "replay", request.dry_run, environment, request.filter.table, [&](Run& run) {
        if (!request.why.empty()) require_reason(request.why);
        if (!request.why.empty() && request.fixed.empty())
          throw Error(ErrorKind::usage, "--why gives the reason for edits, so it needs --fixed");
        elek::replay(run, request.filter, {request.fixed, request.why}, request.overwrite);
      });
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
