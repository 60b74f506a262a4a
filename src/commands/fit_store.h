// Brings a store to what a pipeline says. A table that does not fit stops only itself and its children.
#pragma once

#include "batch/loading/resting.h"
#include "publish/publish.h"
#include "results/session.h"

namespace elek {

struct FitJob {
  bool loads = false;                       // else a picked table that does not fit ends the command
  bool may_rest = false;                    // what has nothing new is left alone
  std::function<void(Transaction&)> first;  // each is part of the transaction
  std::function<void(Transaction&)> last;
};

struct Fitted {
  std::vector<LoadedTable> tables;  // less those that rest, are unfit or are not picked
  Resting resting;
  UnfitTables unfit;
  std::map<std::string, Error> errors;  // of those that are unfit by themselves
};

// All that can be wrong between a pipeline and its store shows here, in one transaction. It commits if there
// is a `last`, and throws if no table fits.
Fitted fit_store(Store& store, const Pipeline& pipeline, const FitJob& job, Session& session);

}  // namespace elek
