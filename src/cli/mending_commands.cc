#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {

namespace {

std::vector<Option> with_filter(std::vector<Option> options, QuarantineFilter& filter) {
  options.insert(
      options.end(),
      {{"--table", "NAME", "Only this table's rows", &filter.table},
       sender(filter.sender),
       {"--batch", "NAME", "Only this file's", &filter.batch},
       {"--column", "NAME", "Only those with a reason on this column", &filter.column},
       {"--rule", "NAME", "Only those that broke this rule, such as required or conflict", &filter.rule},
       {"--key", "KEY", "Only those with this key, as elek why takes it",
        Option::Each([&filter](const std::string& value) { filter.key.push_back(value); })},
       {"--id", "N,...", "Only these entries", &filter.ids}});
  return options;
}

Command decision_command(bool releases) {
  const auto request = std::make_shared<api::DecisionRequest>();
  std::vector<Option> options{
      {"BATCH", "", "A stopped batch, as elek status names it", &request->batch, true},
      why(request->why),
      {"--table", "NAME", "Its table, if several read this file", &request->table},
      sender(request->sender),
      dry_run(request->dry_run)};
  if (!releases)
    return {"discard", "Set a stopped batch aside, so that later files can load",
            "If its file changes, it is read again.\n\nExample:\n  elek discard incoming/2026-07-01.csv "
            "--why \"a test export\"",
            options, pipeline_command(request, api::discard)};
  options.push_back({"--to-quarantine", "", "Quarantine all of its rows instead, to mend them there",
                     &request->to_quarantine});
  return {"release", "Load a stopped batch as it is; its bad rows go to quarantine",
          "It applies only to the bytes that were stopped. It also brings back a batch that was "
          "undone.\n\nExample:\n  elek release "
          "incoming/2026-07-01.csv --why \"prices did rise\"",
          options, pipeline_command(request, api::release)};
}

Command replay_command() {
  const auto request = std::make_shared<api::ReplayRequest>();
  return {
      "replay", "Judge quarantined rows again, or an edited export of them, and publish",
      "It is safe to repeat.\n\nExamples:\n  elek replay\n  elek quarantine export rows.xlsx; elek replay "
      "--fixed rows.xlsx",
      with_filter({{"--fixed", "FILE", "What elek quarantine export wrote, with your edits", &request->fixed},
                   {"--why", "TEXT", "The reason for the edits, which the ledger keeps with your name",
                    &request->why},
                   {"--overwrite", "", "Let conflicts replace the stored rows", &request->overwrite},
                   dry_run(request->dry_run)},
                  request->filter),
      pipeline_command(request, api::replay)};
}

std::vector<Command> quarantine_commands() {
  const auto request = std::make_shared<api::QuarantineRequest>();
  QuarantineFilter& filter = request->filter;
  const Option state{"--state", "STATE", "open (default), replayed, superseded, discarded or all",
                     &filter.state};
  return {
      {"quarantine", "List, export or give up on rejected rows",
       "elek replay loads them once they are mended.\n\nExample:\n  elek quarantine list --rule required"},
      {"quarantine list", "List rejected rows with their reasons",
       "With --json, each has its cells too.\n\nExample:\n  elek quarantine list --table orders --column "
       "amount",
       with_filter({{"--limit", "N", "The most to show (default 100)", &request->limit}, state}, filter),
       pipeline_command(request, api::list_quarantine)},
      {"quarantine export", "Write rejected rows to a file, to edit or to return to the sender",
       "Classified columns are not masked in it, and only you can then read it.\n\nExample:\n  elek "
       "quarantine export rows.csv --batch "
       "incoming/2026-07-01.csv",
       with_filter(
           {{"FILE", "", "A new file that ends in .xlsx, .csv or .jsonl", &request->file, true}, state},
           filter),
       pipeline_command(request, api::export_quarantine)},
      {"quarantine discard", "Give up on rejected rows",
       "Without a filter, on all that are open.\n\nExample:\n  elek quarantine discard --rule totals --why "
       "\"sums, not orders\"",
       with_filter({why(request->why), dry_run(request->dry_run)}, filter),
       pipeline_command(request, api::discard_quarantine)},
      {"quarantine purge", "Remove the bytes of closed entries, and keep their counts",
       "Example:\n  elek quarantine purge --older-than 30d",
       with_filter({{"--older-than", "DURATION", "How long they have been closed, such as 30d",
                     &request->older_than, true},
                    dry_run(request->dry_run)},
                   filter),
       pipeline_command(request, api::purge_quarantine)}};
}
}  // namespace

std::vector<Command> mending_commands() {
  std::vector<Command> commands = quarantine_commands();
  commands.insert(commands.end(), {replay_command(), decision_command(true), decision_command(false)});
  return commands;
}

}  // namespace elek::cli
