#pragma once

#include "commands/run.h"
#include "ledger/tables/copies.h"

namespace elek {

// `elek run`. A usage Error is thrown before anything is touched. After any other, the report has
// what was committed.
void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session);

// `elek run --follow`, until it is interrupted. `on_update` is called now and then, with the report whole,
// and with whether something waits for an outage to end.
// `reopen` gives the same pipeline, with the tables that its `databases` have by now.
using Reopen = std::function<Pipeline(const ledger::Copies& known)>;
void follow_pipeline(Pipeline pipeline, const Reopen& reopen, Session& session,
                     const std::function<void(bool)>& on_update);

struct BatchChoice {
  std::string table;  // may be empty
  std::string batch;
  std::string sender;  // likewise

  [[nodiscard]] bool may_be(const ledger::Batch& known) const {
    return sender.empty() || sender == known.sender;
  }
};

// `elek release` and `elek discard`.
void release_batch(Run& run, const BatchChoice& choice, const std::string& why, bool to_quarantine);
void discard_batch(Run& run, const BatchChoice& choice, const std::string& why);

// `elek status`.
void read_status(Transaction& transaction, const Pipeline& pipeline, Report& report);
// What would stop a table before a run reads anything, by its name. It throws what would stop the whole run,
// and writes nothing but temporary tables.
std::map<std::string, Error> verify_pipeline(Transaction& transaction, const Pipeline& pipeline);

}  // namespace elek
