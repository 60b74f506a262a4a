#pragma once

#include "load/pending.h"
#include "load/run.h"

namespace elek {

// `elek run`. A usage Error is thrown before anything is touched. After any other, the report has
// what was committed.
void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session);

// `elek run --follow`, until it is interrupted.
void follow_pipeline(Pipeline pipeline, Session& session);

struct BatchChoice {
  std::string table;  // may be empty
  std::string batch;
};

// `elek release` and `elek discard`.
void release_batch(Run& run, const BatchChoice& choice, const std::string& why, bool to_quarantine);
void discard_batch(Run& run, const BatchChoice& choice, const std::string& why);

// `elek status`.
void read_status(const Pipeline& pipeline, Session& session);

}  // namespace elek
