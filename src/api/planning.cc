#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/junit.h"
#include "api/perform.h"
#include "commands/plan/offline.h"
#include "commands/plan/plan.h"
#include "spec/selection.h"

namespace elek::api {
namespace {

std::vector<JunitCase> cases_of(const PipelinePlan& plan, const Report& report) {
  std::vector<JunitCase> cases;
  for (const Forecast& forecast : plan.forecasts) {
    const bool is_unknown = std::ranges::contains(report.tables, forecast.table, &TableReport::name);
    cases.push_back({"plan", forecast.table,
                     forecast.needs_a_person() || is_unknown ? Outcome::fail : Outcome::pass,
                     fmt::format("{}: {}", action_names[std::to_underlying(forecast.action)],
                                 fmt::join(forecast.reasons, "; "))});
  }
  if (report.error) cases.push_back({"plan", "the pipeline", Outcome::fail, report.error->describe()});
  return cases;
}

Report plan_from_files(const PlanRequest& request, const Environment& environment, PipelinePlan& plan) {
  Report report = perform(environment, [&](Session& session) {
    if (request.write)
      throw Error(ErrorKind::usage, "--write has to ask the sources, so it takes no --offline or --against");
    const std::filesystem::path& file = request.pipeline.file;
    Pipeline pipeline = open_offline(file, session.report);
    session.report.warn_of(pipeline.warnings);
    pick(pipeline, request.pipeline.select, request.pipeline.exclude);
    std::optional<Pipeline> earlier;
    if (!request.against.empty()) {
      // It may name the root of a checkout, or the folder of the pipeline within that.
      const std::filesystem::path other(request.against);
      std::error_code ignored;
      earlier = open_offline(file.is_relative() && std::filesystem::exists(other / file, ignored)
                                 ? other / file
                                 : other / file.filename(),
                             session.report);
    }
    plan.forecasts = plan_offline(pipeline, earlier ? &*earlier : nullptr, session);
    report_plan(plan, session.report);
  });
  advise(report, request.pipeline);
  return report;
}

Report plan_from_store(const PlanRequest& request, const Environment& environment, PipelinePlan& plan) {
  const Catalogues live{.asks_sources = true};
  return perform_on(request.pipeline, environment,
                    [&](const Pipeline& pipeline, Session& session) {
                      plan = plan_pipeline(pipeline, session);
                      if (request.write) {
                        write_edits(plan.edits, session.report);
                        session.report.tables.clear();
                        plan = plan_pipeline(open_pipeline(request.pipeline, {live}, session), session);
                      }
                      report_plan(plan, session.report);
                    },
                    {live});
}

}  // namespace

Report plan(const PlanRequest& request, const Environment& environment) {
  std::optional<JunitFile> junit;
  Report report = perform(environment, [&](Session&) {
    if (!request.junit.empty()) junit.emplace(request.junit);
  });
  if (report.error) return report;
  PipelinePlan plan;
  report = request.offline || !request.against.empty() ? plan_from_files(request, environment, plan)
                                                       : plan_from_store(request, environment, plan);
  const Report written = perform(environment, [&](Session&) {
    if (junit) junit->finish(request.pipeline.file.string(), cases_of(plan, report));
  });
  if (!report.error) report.error = written.error;
  return report;
}

}  // namespace elek::api
