#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {

std::vector<Command> incident_commands() {
  const auto request = std::make_shared<api::IncidentRequest>();
  Closing& closing = request->closing;
  const Option which{"INCIDENT", "", "Its name, or the end of that; not needed if only one is open",
                     &request->incident};
  return {{"incident", "Keep the record of what went wrong, and write postmortems",
           "A stopped batch or a failed check opens one by itself.\n\nExample:\n  elek incident show"},
          {"incident list",
           "List the incidents",
           "Example:\n  elek incident list",
           {},
           pipeline_command(request, api::list_incidents)},
          {"incident show",
           "Answer the questions of whoever is on call",
           "Example:\n  elek incident show 001",
           {which},
           pipeline_command(request, api::show_incident)},
          {"incident open",
           "Open an incident by hand",
           "Example:\n  elek incident open \"revenue looks low\" --table orders",
           {{"TITLE", "", "What is wrong", &request->text, true},
            {"--table", "NAME", "The table concerned", &request->table},
            {"--batch", "NAME", "A file concerned; may be repeated", &closing.batches}},
           pipeline_command(request, api::open_incident)},
          {"incident note",
           "Add to an incident's timeline",
           "Example:\n  elek incident note 001 \"the sender will export again\"",
           {{"INCIDENT", "", "Its name, or the end of that", &request->incident, true},
            {"TEXT", "", "The note", &request->text, true}},
           pipeline_command(request, api::note_incident)},
          {"incident close",
           "Close an incident, and write its postmortem",
           "It refuses, with exit 1, until none of its rows is open, halted or unverified, the stored "
           "rows\nmatch the manifest or your totals, and the fix and cause are named.\n\nExample:\n  elek "
           "incident close 001 --fix SHOP-412 --cause \"the export sent cents\"",
           {which,
            {"--cause", "TEXT", "Why it happened", &closing.cause},
            {"--fix", "REF", "The producer's fix: a ticket or a commit", &closing.fix},
            {"--rows", "N", "The rows that its batches should have stored", &closing.rows},
            {"--sum", "COLUMN=AMOUNT", "Their sum of a column; may be repeated", &closing.sums},
            {"--batch", "NAME", "Another file that belongs to it, such as a mended one", &closing.batches},
            {"--out", "FILE.md", "The postmortem (default incidents/NAME.md)", &closing.postmortem}},
           pipeline_command(request, api::close_incident)}};
}

}  // namespace elek::cli
