#pragma once

#include "spec/pipeline.h"

namespace elek {

// The OpenLineage events of one `elek run`. That they cannot be sent is only a warning.
class Lineage {
 public:
  // Sends START. The pipeline must have `lineage`, and outlive it.
  Lineage(const Pipeline& pipeline, Report& report);

  // Sends COMPLETE, FAIL or ABORT, with the counts and the checks.
  void finish(Report& report) const;

 private:
  void send(std::string_view type, const Report* found, Report& report) const;

  const Pipeline& pipeline_;
  std::string run_id_;
  std::string schema_ = "public";
};

}  // namespace elek
