// run, check and status.
#include "base/text.h"
#include "cli/present.h"

namespace elek::cli {
namespace {

Command run_command() {
  const auto request = std::make_shared<api::RunRequest>();
  return {"run",
          "Load the files that are new or changed, then run the checks",
          "Each file is one transaction, so it is always safe to run again.\n\n"
          "Examples:\n  elek run\n  elek run --dry-run\n  elek run --from 2026-07-01 --to 2026-07-08",
          {{"--from", "DATE", "Read only the files of this {date} and later, changed or not", &request->from},
           {"--to", "DATE", "Read only the files before this {date}", &request->to},
           {"--dry-run", "", "Show what would happen, and write nothing", &request->dry_run}},
          [request](const Invocation& invocation) {
            request->pipeline = invocation.pipeline;
            return api::exit_of(present(invocation, std::bind_front(api::run, *request),
                                        request->dry_run ? Occasion::dry_run : Occasion::run));
          }};
}

Command status_command() {
  return {"status",
          "Show the fates of all rows so far, what is stopped and what to do",
          "It exits 1 while the data needs a person.",
          {},
          [](const Invocation& invocation) {
            return api::exit_of(
                present(invocation, std::bind_front(api::status, invocation.pipeline), Occasion::status));
          }};
}

Command check_command() {
  struct Arguments {
    api::CheckRequest request;
    std::string contract;
    bool strict = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  api::CheckRequest& request = arguments->request;
  const auto setting = [&request](const std::string& key, const char* value, const char* help) {
    const bool is_list = std::string_view(value).ends_with(",...");
    return Option{"--" + replace_all(key, "_", "-"), value, help,
                  [&request, key, is_list](const std::string& given) {
                    for (const std::string_view item :
                         is_list ? split(given, ',') : std::vector<std::string_view>{given})
                      request.settings.emplace_back(key, item);
                  }};
  };
  return {"check",
          "Judge files against a contract, with no store",
          "It exits 1 if any row would not be loaded.\n\n"
          "Examples:\n  elek check orders.odcs.yaml incoming/*.csv\n  elek check orders.odcs.yaml - "
          "--date-order dmy < export.csv",
          {{"CONTRACT", "", "An ODCS contract", &arguments->contract, true},
           {"FILE", "", "Files in arrival order; - is standard input", &request.files, true},
           {"--table", "NAME", "The contract's object, if it has several", &request.table},
           setting("key", "COLUMN,...", "The key, if not the contract's"),
           setting("ignore", "COLUMN,...", "Columns that are no part of a row's content"),
           setting("format", "FORMAT", "The files' format, if their ending does not say"),
           setting("encoding", "NAME", "Their encoding, if not UTF-8"),
           setting("delimiter", "CHARACTER", "The separator of CSV fields, if not , ; | or tab"),
           setting("columns", "COLUMN=NAME", "Another name that the files use for a column"),
           setting("extra_columns", "warn|hold", "What an unknown column does"),
           setting("decimal_mark", ".|,", "The mark that starts decimals"),
           setting("date_order", "dmy|mdy", "How to read 03/04/2024"),
           setting("timezone", "ZONE", "The zone of times without an offset"),
           setting("repeated_hour", "reject|earlier|later",
                   "How to read a time that the zone's clocks show twice"),
           setting("null_values", "TEXT,...", "Texts that mean null"),
           setting("totals", "quarantine|load", "What becomes of a last row labelled Total"),
           {"--strict", "", "Repair nothing", &arguments->strict}},
          [arguments](const Invocation& invocation) {
            arguments->request.contract = arguments->contract;
            if (arguments->strict) arguments->request.settings.emplace_back("strict", "true");
            return api::exit_of_check(
                present(invocation, std::bind_front(api::check, arguments->request), Occasion::check));
          }};
}

}  // namespace

std::vector<Command> load_commands() { return {run_command(), check_command(), status_command()}; }

}  // namespace elek::cli
