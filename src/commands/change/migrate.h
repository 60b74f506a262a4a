#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

class Run;

struct MigrateJob {
  std::string table;                 // if empty, all
  std::vector<std::string> renames;  // OLD=NEW
  bool quarantine = false;
  bool backfill = false;
  bool drop_zeros = false;
  bool dry_run = false;
  std::string why;
  std::function<void(Run&)> then;  // before it publishes
};

constexpr const char* all_tables_fit = "The tables fit their contracts already.";

// `elek migrate`.
void migrate(const Pipeline& pipeline, const MigrateJob& job, Session& session);

}  // namespace elek
