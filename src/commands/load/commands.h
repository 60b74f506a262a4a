#pragma once

#include "commands/run.h"

namespace elek {

// `elek run`. A usage Error is thrown before anything is touched. After any other, the report has
// what was committed.
void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session);

// `elek run --follow`, until it is interrupted. `on_update` is called now and then, with the report whole,
// and with whether something waits for an outage to end.
void follow_pipeline(Pipeline pipeline, Session& session, const std::function<void(bool)>& on_update);

struct BatchChoice {
  std::string table;  // may be empty
  std::string batch;
};

// `elek release` and `elek discard`.
void release_batch(Run& run, const BatchChoice& choice, const std::string& why, bool to_quarantine);
void discard_batch(Run& run, const BatchChoice& choice, const std::string& why);

// `elek status`.
void read_status(Transaction& transaction, const Pipeline& pipeline, Report& report);
// Throws what would stop a run before it reads anything. It writes nothing but temporary tables.
void verify_pipeline(Transaction& transaction, const Pipeline& pipeline);

}  // namespace elek
