#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

struct MoveJob {
  std::string store;
  std::string why;
  bool dry_run = false;
};

// The steps of ledger/moving/whereabouts.h, as far as they are left to do. The new store must be empty, or a
// copy that an earlier try has left.
void move_store(const Pipeline& pipeline, const MoveJob& job, Session& session);

}  // namespace elek
