#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

struct MigrateJob {
  std::string table;                 // if empty, all
  std::vector<std::string> renames;  // OLD=NEW
  bool quarantine = false;
  bool backfill = false;
  bool drop_zeros = false;
  bool dry_run = false;
  std::string why;
};

// `elek migrate`.
void migrate(const Pipeline& pipeline, const MigrateJob& job, Session& session);

}  // namespace elek
