#pragma once

#include "load/pending.h"
#include "load/session.h"
#include "pipeline/pipeline.h"

namespace elek {

// `elek run`. A usage Error is thrown before anything is touched. After any other, the report has
// what was committed.
void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session);

// `elek status`.
void read_status(const Pipeline& pipeline, Session& session);

}  // namespace elek
