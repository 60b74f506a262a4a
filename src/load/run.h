#pragma once

#include "load/loaded_table.h"
#include "load/pending.h"
#include "load/session.h"
#include "pipeline/pipeline.h"

namespace elek {

// What each command that moves rows begins and ends with.
class Run {
 public:
  // Opens the store, and prepares it for the pipeline.
  Run(const Pipeline& pipeline, std::string_view command, bool dry_run, Session& session);

  // The table's part of the report.
  TableReport& report_on(const LoadedTable& table);
  // Opens incidents for what the report has, and notes the end.
  void finish();

  const Pipeline& pipeline;
  Session& session;
  std::unique_ptr<Store> store;
  std::vector<LoadedTable> tables;
  std::int64_t id = 0;

 private:
  bool dry_run_;
};

struct BatchChoice {
  std::string table;  // may be empty
  std::string batch;
};

// `elek release` and `elek discard`.
void release_batch(Run& run, const BatchChoice& choice, const std::string& why, bool to_quarantine);
void discard_batch(Run& run, const BatchChoice& choice, const std::string& why);

// `elek run`. A usage Error is thrown before anything is touched. After any other, the report has
// what was committed.
void run_pipeline(const Pipeline& pipeline, const Interval& interval, bool dry_run, Session& session);

// `elek status`.
void read_status(const Pipeline& pipeline, Session& session);

}  // namespace elek
