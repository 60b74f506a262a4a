// verify and detach.
#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {
namespace {

Command verify_command() {
  const auto request = std::make_shared<api::VerifyRequest>();
  return {
      "verify",
      "Check that tables, and all that is made of them, are as elek left them",
      "It reads each table, with its history, models and exports. A table that is read from a database is "
      "also compared with that, key by key. It exits 1 on a difference.\n\n"
      "Examples:\n  elek verify\n  elek verify orders --repair\n  elek verify orders --accept --why "
      "\"deleted the test orders by hand\"",
      {{"TABLE", "", "Only this table, and no model", &request->table},
       {"--repair", "", "Make anew what differs, and load what differs from a database", &request->repair},
       {"--accept", "", "Take a table that something else has changed as it is now", &request->accept},
       {"--why", "TEXT", "The reason for --accept, kept in the ledger", &request->why},
       {"--no-source", "", "Do not ask the databases that tables are read from", &request->no_source},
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
           sender(request->sender),
           why(request->why),
           dry_run(request->dry_run)},
          pipeline_command(request, api::detach)};
}

}  // namespace

std::vector<Command> database_commands() { return {verify_command(), detach_command()}; }

}  // namespace elek::cli
