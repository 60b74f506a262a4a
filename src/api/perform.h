#pragma once

#include "api/api.h"
#include "load/session.h"
#include "pipeline/pipeline.h"

namespace elek::api {

// Runs a command, and puts any Error that ends it into the report.
Report perform(const Environment& environment, const std::function<void(Session&)>& command);

Pipeline open_pipeline(const PipelineRequest& request, Session& session);

}  // namespace elek::api
