#pragma once

#include "commands/init/draft/draft.h"
#include "commands/init/init.h"
#include "commands/init/known_pipeline.h"

namespace elek {

// A draft for each stream that the job's tap discovers, or for those that are named, unless the pipeline
// reads it already.
std::vector<Draft> draft_from_tap(const InitJob& job, const KnownPipeline& known, Session& session);

}  // namespace elek
