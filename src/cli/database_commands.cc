// verify and detach.
#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {
namespace {

Command verify_command() {
  const auto request = std::make_shared<api::VerifyRequest>();
  return {"verify",
          "Compare tables with the databases that they are read from, key by key",
          "It exits 1 if a row is missing, extra or different, unless it is in quarantine or its change is "
          "pending.\n\n"
          "Examples:\n  elek verify\n  elek verify orders --repair",
          {{"TABLE", "", "Only this table", &request->table},
           {"--repair", "", "Load the difference as a batch, and publish", &request->repair},
           dry_run(request->dry_run)},
          pipeline_command(request, api::verify)};
}

Command detach_command() {
  const auto request = std::make_shared<api::DetachRequest>();
  return {"detach",
          "Stop a source database from keeping its log for a table",
          "The slot and the publication are dropped with their last table. The loaded rows stay.\n\n"
          "Example:\n  elek detach orders --why \"the report is retired\"",
          {{"TABLE", "", "It need no longer be in the pipeline", &request->table, true},
           why(request->why),
           dry_run(request->dry_run)},
          pipeline_command(request, api::detach)};
}

}  // namespace

std::vector<Command> database_commands() { return {verify_command(), detach_command()}; }

}  // namespace elek::cli
