#pragma once

#include "api/api.h"
#include "commands/open_pipeline.h"
#include "results/session.h"
#include "store/store.h"

namespace elek::api {

// Runs a command, and puts any Error that ends it into the report.
Report perform(const Environment& environment, const std::function<void(Session&)>& command);

// How a command wants its pipeline.
struct Opening {
  Catalogues catalogues;  // `known` is the store's, unless it is given
  std::string table;      // if it works on only one, so that no other's trouble stops it
  std::optional<Setting> document;
  ContractReader contracts = contract_files();
};
Pipeline open_pipeline(const PipelineRequest& request, const Opening& opening, Session& session);

// Each report on a pipeline comes from here, so that it is masked.
Report perform_masked(const PipelineRequest& request, const Environment& environment,
                      const std::function<void(const Pipeline&, Session&)>& command,
                      const Opening& opening = {});

// What makes a command find this pipeline and store.
std::string flags_for(const PipelineRequest& request);

// The contract of a check, with its flags.
Input input_for(const CheckRequest& request, Session& session);

// A decision is only recorded with its reason.
void require_reason(const std::string& why);
// For a command that works on what runs have left.
void require_a_run(const Pipeline& pipeline, const Session& session);
std::unique_ptr<Store> open_existing_store(const Pipeline& pipeline, StoreAccess access,
                                           const Session& session);

// As `perform_masked`, and the report's advice becomes whole commands for that pipeline.
Report perform_on(const PipelineRequest& request, const Environment& environment,
                  const std::function<void(const Pipeline&, Session&)>& command, const Opening& opening = {});
// Adds the commands that would move on what the report finds stopped, and makes all advice whole commands.
void advise(Report& report, const PipelineRequest& request);

}  // namespace elek::api
