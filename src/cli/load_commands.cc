// run, plan, check, status and manifest.
#include "base/text.h"
#include "cli/present.h"
#include "cli/source_options.h"

namespace elek::cli {
namespace {

Command run_command() {
  const auto request = std::make_shared<api::RunRequest>();
  return {"run",
          "Load what is new in each source, check it, and publish the models",
          "Each batch is one transaction, so it is always safe to run again.\n\n"
          "Examples:\n  elek run\n  elek run --follow\n  elek run --dry-run\n  elek run --from 2026-07-01 "
          "--to 2026-07-08",
          {{"--from", "DATE", "Read only the files of this {date} and later, changed or not", &request->from},
           {"--to", "DATE", "Read only the files before this {date}", &request->to},
           {"--dry-run", "", "Show what would happen, and write nothing", &request->dry_run},
           {"--follow", "", "Keep loading until Ctrl-C or SIGTERM", &request->follow},
           {"--metrics", "FILE|ADDRESS", "Write Prometheus metrics; with --follow, serve them, as on :9464",
            &request->metrics}},
          pipeline_command(request, api::run)};
}

Command plan_command() {
  const auto request = std::make_shared<api::PlanRequest>();
  return {
      "plan",
      "Say what the next run would do about a changed contract, pipeline or source",
      "It writes nothing to a store or a source, and exits 1 if the change needs a person.\n\n"
      "Examples:\n  elek plan\n  elek plan --against ../main --junit plan.xml\n  elek plan --write",
      {{"--offline", "", "Only read the files, and ask no store and no source", &request->offline},
       {"--against", "DIR", "Compare the files with those of another checkout, offline", &request->against},
       {"--write", "", "Take the sources' new and renamed columns into the contracts", &request->write},
       {"--junit", "OUT.xml", "Write the result as JUnit XML", &request->junit}},
      pipeline_command(request, api::plan)};
}

Command status_command() {
  return {"status",
          "Show the fates of all rows so far, what is stopped and what to do",
          "It exits 1 while the data needs a person.\n\nExamples:\n  elek status\n  elek status --json",
          {},
          [](const Invocation& invocation) {
            return api::exit_of(
                present(invocation, std::bind_front(api::status, invocation.pipeline), Occasion::status));
          }};
}

Command manifest_command() {
  const auto request = std::make_shared<api::ManifestRequest>();
  api::CheckRequest& source = request->source;
  return {"manifest", "Print a file's totals, for its sender to put beside it",
          "Example:\n  elek manifest orders.odcs.yaml orders.csv > orders.csv.manifest.json",
          with_source_options(
              {{"CONTRACT", "", "An ODCS contract", &source.contract, true},
               {"FILE", "", "The file", &source.files, true},
               {"--table", "NAME", "The contract's object, if it has several", &source.table},
               {"--sum", "COLUMN", "A column to add up (default: integers and decimals outside the key)",
                &request->sums},
               {"--all-rows", "", "Count repeats too, for manifest_counts: all", &request->counts_repeats},
               setting_option(source.settings, "key", "COLUMN,...", "The key, if not the contract's"),
               setting_option(source.settings, "ignore", "COLUMN,...",
                              "Columns that are no part of a row's content")},
              source.settings),
          [request](Invocation invocation) {
            invocation.json = false;  // the manifest is JSON already
            return api::exit_of(
                present(invocation, std::bind_front(api::manifest, *request), [](const Report& report) {
                  for (const std::string& manifest : report.messages) std::puts(manifest.c_str());
                }));
          }};
}

Command check_command() {
  const auto request = std::make_shared<api::CheckRequest>();
  const auto strict = std::make_shared<bool>();
  api::Settings& settings = request->settings;
  return {
      "check", "Judge files against a contract, with no store",
      "It exits 1 if any row would not be loaded.\n\n"
      "Examples:\n  elek check orders.odcs.yaml incoming/*.csv --rejects bad.csv\n"
      "  elek check orders.odcs.yaml - --date-order dmy < export.csv",
      with_source_options(
          {{"CONTRACT", "", "An ODCS contract", &request->contract, true},
           {"FILE", "", "Files in arrival order; - is standard input", &request->files, true},
           {"--table", "NAME", "The contract's object, if it has several", &request->table},
           {"--accepted", "OUT", "Write the rows that would load, as .csv, .jsonl or .parquet",
            &request->accepted},
           {"--rejects", "OUT", "Write the rejected rows with their reasons, likewise", &request->rejects},
           {"--junit", "OUT.xml", "Write the result as JUnit XML", &request->junit},
           setting_option(settings, "key", "COLUMN,...", "The key, if not the contract's"),
           setting_option(settings, "ignore", "COLUMN,...", "Columns that are no part of a row's content"),
           setting_option(settings, "columns", "COLUMN=NAME", "Another name that the files use for a column"),
           setting_option(settings, "clean", "COLUMN=EXPRESSION",
                          "Changes a column's text before it is typed"),
           setting_option(settings, "derive", "COLUMN=EXPRESSION",
                          "Computes a column that the files do not have"),
           setting_option(settings, "protect", "KEY=VALUE",
                          "Such as hash=email, drop=ssn and 'secret=${ELEK_SECRET}'"),
           setting_option(settings, "extra_columns", "warn|hold", "What an unknown column does"),
           {"--strict", "", "Repair nothing", strict.get()}},
          settings),
      [request, strict](const Invocation& invocation) {
        if (*strict) request->settings.emplace_back("strict", "true");
        return api::exit_of_check(
            present(invocation, std::bind_front(api::check, *request), Occasion::check));
      }};
}

}  // namespace

std::vector<Command> load_commands() {
  return {run_command(), plan_command(), check_command(), status_command(), manifest_command()};
}

}  // namespace elek::cli
