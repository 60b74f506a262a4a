#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

struct DropJob {
  std::string table;  // or model, which the pipeline need no longer have
  std::string why;
  bool dry_run = false;
};

// `elek drop`, in one transaction.
void drop_table(const Pipeline& pipeline, const DropJob& job, Session& session);

}  // namespace elek
