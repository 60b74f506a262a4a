#pragma once

#include "commands/drill/damage.h"
#include "commands/drill/history.h"

namespace elek::drill {

// The user's pipeline, cut off from the world: it writes to a scratch store, calls nobody, and sees only
// the files that have come by a given time.
class IsolatedPipeline {
 public:
  // `document` is the pipeline file, perhaps with a proposal in it. `damage` may be null.
  IsolatedPipeline(const Setting& document, const History& history, const std::string& scratch,
                   const Damage* damage);
  IsolatedPipeline(const IsolatedPipeline&) = delete;
  IsolatedPipeline& operator=(const IsolatedPipeline&) = delete;

  Pipeline pipeline;
  Micros sees = earliest_moment;
  int act = 1;  // of a mishap

 private:
  void stand_in_for(TableSettings& table, const TableSettings& real, const History& history,
                    const Damage* damage);
};

}  // namespace elek::drill
