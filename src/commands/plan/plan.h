// `elek plan`.
#pragma once

#include "commands/plan/contract_edits.h"
#include "commands/plan/forecast.h"
#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

struct PipelinePlan {
  std::vector<Forecast> forecasts;
  std::vector<ContractEdit> edits;
};

// It only reads the store and the sources. A source that is down is an error of its table in the report.
PipelinePlan plan_pipeline(const Pipeline& pipeline, Session& session);

// Each file is written once, when all its edits are made.
void write_edits(std::span<const ContractEdit> edits, Report& report);

// The listing "plan", and the verdict.
void report_plan(const PipelinePlan& plan, Report& report);

}  // namespace elek
