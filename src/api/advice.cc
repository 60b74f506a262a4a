#include <fmt/format.h>
#include "api/api.h"
#include "api/perform.h"
#include "base/text.h"

namespace elek::api {

namespace {

void advise_on(const Hold& hold, const std::string& table_flag, std::vector<Advice>& advice) {
  const std::string batch =
      shell_word(hold.batch.starts_with('-') ? "./" + hold.batch : hold.batch) + table_flag;
  if (hold.cause == Cause::gap) {
    advice.push_back({"Accept the loss, and go on with what the topic has",
                      fmt::format("release {} --why REASON", batch)});
    return;
  }
  advice.push_back(
      {fmt::format("Once {}the contract or the pipeline is mended", hold.of_topic ? "" : hold.batch + ", "),
       "run"});

  if (hold.has_rows) {
    advice.push_back(
        {"Or load it as it is, with bad rows in quarantine", fmt::format("release {} --why REASON", batch)});
    advice.push_back({"Or quarantine all of it, to mend it there",
                      fmt::format("release {} --to-quarantine --why REASON", batch)});
  }
  advice.push_back(
      {hold.of_topic ? "Or drop all its messages for good, the valid ones too" : "Or set it aside",
       fmt::format("discard {} --why REASON", batch)});
  if (hold.cause == Cause::halt)
    advice.push_back(
        {"Or mend the one bad row by hand, and then run", "quarantine export rows.csv --batch " + batch});
}
}  // namespace

void advise(Report& report, const PipelineRequest& request) {
  for (const TableReport& table : report.tables) {
    const std::string table_flag = report.tables.size() > 1 ? " --table " + shell_word(table.name) : "";
    for (const Hold& hold : table.holds) advise_on(hold, table_flag, report.advice);
    if (table.awaiting_validator != 0)
      report.advice.push_back({fmt::format("Once the validator of {} is back", table.name), "run"});
    if (table.open_quarantine.value_or(0) == 0) continue;
    report.advice.push_back(
        {fmt::format("See the quarantine of {}", table.name), "quarantine list" + table_flag, false});
    report.advice.push_back({"Judge it again, once a rule is mended", "replay" + table_flag, false});
    report.advice.push_back({"Or mend its rows by hand", "quarantine export rows.csv" + table_flag, false});
  }
  for (const CheckResult& check : report.checks) {
    const std::string command =
        fmt::format("waive {} --on {} --why REASON", shell_word(check.name), shell_word(check.on));
    if (check.outcome == Outcome::fail && !check.findings.empty() &&
        !std::ranges::contains(report.advice, command, &Advice::command))
      report.advice.push_back({fmt::format("If what {} found is true", check.name), command});
  }
  // A store's address may hold a password, so it is never repeated.
  const std::string flags =
      (request.file != "elek.yaml" ? " -f " + shell_word(request.file.string()) : "") +
      (request.store.empty()
           ? ""
           : " --store " + (request.store.contains("://") ? "STORE" : shell_word(request.store)));
  for (Advice& advice : report.advice) advice.command = "elek " + advice.command + flags;
}

}  // namespace elek::api
