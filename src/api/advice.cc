#include <fmt/format.h>
#include "api/api.h"
#include "api/perform.h"
#include "base/append.h"
#include "base/text.h"
#include "results/audit.h"

namespace elek::api {

namespace {

// An export never overwrites a file.
std::string export_command() {
  std::string name = "rows.csv";
  std::error_code ignored;
  for (int number = 2; std::filesystem::exists(name, ignored); ++number)
    name = fmt::format("rows-{}.csv", number);
  return "quarantine export " + name;
}

void advise_on(const Hold& hold, const std::string& table, const std::string& batch,
               std::vector<Advice>& advice) {
  if (hold.is_of_the_table) {
    if (!hold.rename.empty())
      advice.push_back(
          {"If the column was renamed, move its values along",
           fmt::format("migrate --rename {} --table {}", shell_word(hold.rename), shell_word(table))});
    advice.push_back(
        {fmt::format(
             "Take {} as the source now has it; what is stored of a column or table that has gone stays",
             table),
         fmt::format("release {} --why REASON", batch)});
    return;
  }
  if (hold.cause == Cause::gap) {
    advice.push_back({hold.kind == BatchKind::range ? "Accept the loss, and go on with what the topic has"
                                                    : "Accept it, so that the next run takes a new snapshot",
                      fmt::format("release {} --why REASON", batch)});
    return;
  }
  const bool may_come_again = traits_of(hold.kind).has_versions;
  advice.push_back(
      {fmt::format("Once {}the contract or the pipeline is mended", may_come_again ? hold.batch + ", " : ""),
       "run"});

  if (hold.has_rows) {
    advice.push_back({hold.cause == Cause::schema
                          ? "Or load it as it is; without a required column, all its rows go to quarantine"
                          : "Or load it as it is, with bad rows in quarantine",
                      fmt::format("release {} --why REASON", batch)});
    advice.push_back({"Or quarantine all of it, to mend it there",
                      fmt::format("release {} --to-quarantine --why REASON", batch)});
  }
  advice.push_back({may_come_again ? "Or set it aside"
                                   : fmt::format("Or drop all its {} for good, the valid ones too",
                                                 traits_of(hold.kind).later),
                    fmt::format("discard {} --why REASON", batch)});
  if (hold.cause == Cause::halt)
    advice.push_back(
        {"Or mend the one bad row by hand, and then run", export_command() + " --batch " + batch});
}
}  // namespace

std::string flags_for(const PipelineRequest& request) {
  // Such an address is never repeated. A shell refuses its placeholder, which elek would take for a new file.
  const bool may_hold_a_secret =
      request.store.contains("://") &&
      (request.store.contains('?') || without_passwords(request.store) != request.store);
  return (request.file != "elek.yaml" ? " -f " + shell_word(request.file.string()) : "") +
         (request.store.empty()
              ? ""
              : " --store " + (may_hold_a_secret ? "\"${STORE:?}\"" : shell_word(request.store)));
}

void advise(Report& report, const PipelineRequest& request) {
  std::vector<Advice> optional;  // it follows what must be done
  std::ranges::copy_if(report.advice, std::back_inserter(optional), std::not_fn(&Advice::urgent));
  std::erase_if(report.advice, std::not_fn(&Advice::urgent));
  // The pipeline has more than those that were picked.
  const std::size_t tables = report.tables.size() + request.select.size() + request.exclude.size();
  for (const TableReport& table : report.tables) {
    const std::string table_flag = tables > 1 ? " --table " + shell_word(table.name) : "";
    for (const Hold& hold : table.holds)
      advise_on(hold, table.name, batch_words(hold.batch, table.name, hold.sender, tables), report.advice);
    if (!table.failing_since.empty())
      report.advice.push_back({fmt::format("Once what has stopped {} is mended", table.name), "run"});
    if (table.lacks_rows) append_all(report.advice, advice_on_changed_rows(table.name));
    if (table.awaiting_validator != 0)
      report.advice.push_back({fmt::format("Once the validator of {} is back", table.name), "run"});
    if (table.open_quarantine.value_or(0) == 0) continue;
    for (const auto& [purpose, command] : std::initializer_list<std::pair<std::string, std::string>>{
             {"See the quarantine of " + table.name, "quarantine list"},
             {"Judge it again, once a rule is mended", "replay"},
             {"Or mend its rows by hand", export_command()},
             {"Or give up on them", "quarantine discard --why REASON"}})
      report.advice.push_back({purpose, command + table_flag, false, true});
  }
  for (const CheckResult& check : report.checks) {
    const std::string command =
        fmt::format("waive {} --on {} --why REASON", shell_word(check.name), shell_word(check.on));
    if (check.outcome == Outcome::fail && !check.findings.empty() &&
        !std::ranges::contains(report.advice, command, &Advice::command))
      report.advice.push_back({fmt::format("If what {} found is true", check.name), command});
  }
  std::ranges::move(optional, std::back_inserter(report.advice));
  for (Advice& advice : report.advice) advice.command = "elek " + advice.command + flags_for(request);
}

}  // namespace elek::api
