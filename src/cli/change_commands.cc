// undo, migrate, forget and prune.
#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {
namespace {

Command undo_command() {
  const auto request = std::make_shared<api::UndoRequest>();
  return {"undo",
          "Take a batch or a run back, as if it had never come, and publish",
          "Later batches keep their effect. elek release brings it back.\n\nExamples:\n"
          "  elek undo incoming/2026-07-01.csv --why \"the wrong export\" --dry-run\n  elek undo --run 41 "
          "--why \"test data\"",
          {{"BATCH", "", "A file, whose last version is meant, or a range of a topic", &request->batch},
           {"--run", "ID", "All batches of this run, as the view elek_batches has it", &request->run},
           why(request->why),
           {"--table", "NAME", "Its table, if several read this file", &request->table},
           sender(request->sender),
           dry_run(request->dry_run)},
          pipeline_command(request, api::undo)};
}

Command migrate_command() {
  const auto request = std::make_shared<api::MigrateRequest>();
  return {
      "migrate",
      "Convert the stored tables to contracts with other types or keys",
      "It changes nothing if a row does not convert, or two get the same key.\n\nExamples:\n"
      "  elek migrate --dry-run\n  elek migrate --rename amt=total\n  elek migrate --backfill",
      {{"--quarantine", "", "Move rows that do not convert to the quarantine, and go on",
        &request->quarantine},
       {"--rename", "OLD=NEW", "Move a column's values to its new name",
        Option::Each(
            [request = request.get()](const std::string& names) { request->renames.push_back(names); })},
       {"--backfill", "", "Fill new columns from the batches that the rows came from", &request->backfill},
       {"--drop-zeros", "", "Let text such as 01067 become the number 1067", &request->drop_zeros},
       {"--table", "NAME", "Only this table", &request->table},
       {"--why", "TEXT", "The reason, which the ledger keeps with your name", &request->why},
       dry_run(request->dry_run)},
      pipeline_command(request, api::migrate)};
}

Command forget_command() {
  const auto request = std::make_shared<api::ForgetRequest>();
  return {
      "forget",
      "Erase a person's rows for good, and keep them out",
      "It reaches the table, its history, the undo log, the quarantine, models, exports and postmortems, "
      "and cannot be undone.\n\n"
      "Examples:\n  elek forget customers --where email=ann@example.org --why \"request 4711\" --cascade "
      "--dry-run\n  elek forget payments --where email=ann@example.org --blank email,name --why \"request "
      "4711\"",
      {{"TABLE", "", "A table of the pipeline", &request->table, true},
       {"--where", "COLUMN=VALUE", "The plain value, in any spelling; with several, a row must have them all",
        Option::Each([request = request.get()](const std::string& condition) {
          request->where.push_back(condition);
        })},
       why(request->why),
       {"--blank", "COLUMNS", "Keep the rows, and null these columns in them and in all later versions",
        Option::Each(
            [request = request.get()](const std::string& names) { request->blank.push_back(names); })},
       {"--cascade", "", "Go on to the rows of other tables that refer to these", &request->cascade},
       dry_run(request->dry_run)},
      pipeline_command(request, api::forget)};
}

Command prune_command() {
  const auto request = std::make_shared<api::PruneRequest>();
  return {
      "prune",
      "Fold the ledger's old runs, batches and results into totals",
      "elek status gives the same sums afterwards, and no file is loaded again.\n\nExample:\n  elek prune "
      "--older-than 90d",
      {{"--older-than", "DURATION", "Such as 90d", &request->older_than, true}, dry_run(request->dry_run)},
      pipeline_command(request, api::prune)};
}

}  // namespace

std::vector<Command> change_commands() {
  return {undo_command(), migrate_command(), forget_command(), prune_command()};
}

}  // namespace elek::cli
