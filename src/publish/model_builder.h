#pragma once

#include "batch/gate/model_gate.h"
#include "ledger/publishing/changes.h"
#include "publish/models/plan.h"

namespace elek {

// Brings one model's table up to date with its inputs, in place. Only the commit makes that visible.
class ModelBuilder {
 public:
  ModelBuilder(Transaction& transaction, const ModelDefinition& model, const Catalog& catalog,
               ModelReport& report)
      : transaction_(transaction),
        model_(model),
        catalog_(catalog),
        report_(report),
        gate_(transaction, model.name) {}

  // Adds the results of `max_drop` to `results`.
  Subject build(std::vector<CheckResult>& results);
  // Throws a usage Error if the store has another table under the model's name.
  static void verify_own(Transaction& transaction, const ModelDefinition& model);

 private:
  Subject build_query();
  // What has to be computed; and in the report, why.
  WindowSet outdated(const Plan& whole, const ledger::Reader& place);

  Transaction& transaction_;
  const ModelDefinition& model_;
  const Catalog& catalog_;
  ModelReport& report_;
  ModelGate gate_;
};

// How far a model of steps has come in its inputs.
ledger::Reader place_of_model(LedgerPort& transaction, const ModelDefinition& model, const Catalog& catalog,
                              const Plan& whole);

// Lets single windows be read without a pass over all the others.
void index_windows(Transaction& transaction, const Subject& subject);

}  // namespace elek
