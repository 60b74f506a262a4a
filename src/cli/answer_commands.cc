// why, show, reload, move and drop.
#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {
namespace {

Command why_command() {
  const auto request = std::make_shared<api::WhyRequest>();
  return {
      "why",
      "Tell what became of one key: the row now, and each time that it came",
      "It looks into the table, its past, the quarantine and the batches that are held.\n\nExamples:\n"
      "  elek why orders 4711\n  elek why order_lines 4711 2\n  elek why order_lines line=2 order_id=4711",
      {{"TABLE", "", "A table of the pipeline", &request->table, true},
       {"KEY", "", "The key's values in order, or each as COLUMN=VALUE", &request->key, true}},
      pipeline_command(request, api::why)};
}

Command show_command() {
  const auto request = std::make_shared<api::ShowRequest>();
  return {"show",
          "Show a table as it was, or what has changed in it since",
          "WHEN is a batch, a time in UTC, or a duration such as 24h for so long ago. A date is its end for "
          "--as-of, "
          "and its start for --since.\n\nExamples:\n  elek show orders --as-of 2026-07-12 --out then.csv\n"
          "  elek show orders --since 12h\n  elek show orders --since incoming/2026-07-01.csv",
          {{"TABLE", "", "A table of the pipeline", &request->table, true},
           {"--as-of", "WHEN", "As it was after this batch, or at this time", &request->as_of},
           {"--since", "WHEN", "Only the rows that differ since, with _change", &request->since},
           {"--source", "NAME", "The batch's sender, if several have one of its name", &request->sender},
           {"--out", "FILE", "Write all rows, unmasked, to a .csv, .jsonl or .parquet file", &request->out},
           {"--limit", "N", "The most rows to print (default 20)", &request->limit}},
          pipeline_command(request, api::show)};
}

Command reload_command() {
  const auto request = std::make_shared<api::ReloadRequest>();
  return {"reload",
          "Read a table's batches again under today's settings, and publish",
          "Rows whose files are gone stay, and are counted. Edits, undos and erasures stand.\n\nExamples:\n"
          "  elek reload orders --why \"the sender's clock is in New York\" --dry-run\n"
          "  elek reload orders --from 2026-07-01 --why \"cents since July\"",
          {{"TABLE", "", "A table of the pipeline", &request->table, true},
           why(request->why),
           sender(request->sender),
           {"--from", "DATE", "Only files of this date or later", &request->from},
           {"--to", "DATE", "Only files before this date", &request->to},
           {"--force", "", "Go on where it stops for a person, with bad rows in quarantine", &request->force},
           {"--accept", "", "Read nothing: the loaded rows are right as they are", &request->accept},
           dry_run(request->dry_run)},
          pipeline_command(request, api::reload)};
}

Command move_command() {
  const auto request = std::make_shared<api::MoveRequest>();
  return {"move",
          "Copy all tables and the ledger to a new store, which takes over",
          "It reads the copy back before the old store stops loading. If it is cut short, give it again.\n\n"
          "Examples:\n  elek move shop.duckdb\n  elek move postgresql://loader@db/shop",
          {{"STORE", "", "A new file, or a database without a ledger", &request->store, true},
           {"--why", "TEXT", "The reason, which the ledger keeps with your name", &request->why},
           dry_run(request->dry_run)},
          pipeline_command(request, api::move_store)};
}

Command drop_command() {
  const auto request = std::make_shared<api::DropRequest>();
  return {
      "drop",
      "Remove a table for good, with its history and its part of the ledger",
      "Who was forgotten stays out. Exports stay, and are named.\n\nExample:\n  elek drop orders_2019 --why "
      "\"retired\" --dry-run",
      {{"TABLE", "", "A table or model, which the pipeline need no longer have", &request->table, true},
       why(request->why),
       dry_run(request->dry_run)},
      pipeline_command(request, api::drop)};
}

}  // namespace

std::vector<Command> answer_commands() {
  return {why_command(), show_command(), reload_command(), move_command(), drop_command()};
}

}  // namespace elek::cli
