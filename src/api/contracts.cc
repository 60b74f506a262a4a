// The commands that work on contracts.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "api/flags.h"
#include "api/junit.h"
#include "api/perform.h"
#include "base/json.h"
#include "base/text.h"
#include "contract/compatibility.h"
#include "infer/init.h"

namespace elek::api {

namespace {

Listing::Cell list_cell(const std::vector<std::string>& items) {
  std::string json;
  for (const std::string& item : items) append_json_string(json += json.empty() ? "" : ",", item);
  return {"", '[' + json + ']'};
}

std::vector<JunitCase> report_changes(const DiffRequest& request, Report& report) {
  const Setting mode(Setting::Shape::scalar, {"--mode"}, request.mode);
  const auto [backward, forward] = mode.choice<std::pair<bool, bool>>(
      {{"backward", {true, false}}, {"forward", {false, true}}, {"full", {true, true}}});
  if (request.contracts.size() < 2)
    throw Error(ErrorKind::usage, "name the old contract, or several, and then the new one");
  const Contract after = read_contract(std::filesystem::path(request.contracts.back()));

  Listing& listing =
      report.listings.emplace_back(Listing{"changes", {"against", "verdict", "subject", "change", "steps"}});
  std::vector<JunitCase> cases;
  for (const std::string& name : std::span(request.contracts).first(request.contracts.size() - 1)) {
    for (const Change& change : compare_contracts(read_contract(std::filesystem::path(name)), after)) {
      const std::vector<std::string> steps(change.steps.begin(), std::ranges::find(change.steps, ""));
      const bool breaks = (backward && change.narrows) || (forward && change.widens);
      listing.rows.push_back({name, breaks ? "breaking" : "safe", change.subject, change.what,
                              list_cell(breaks ? steps : std::vector<std::string>())});
      cases.push_back({change.subject, fmt::format("{} (against {})", change.what, name),
                       breaks ? Outcome::fail : Outcome::pass, fmt::to_string(fmt::join(steps, " "))});
      const std::string heading = fmt::format("{}: {}", change.subject, change.what);
      if (!breaks || std::ranges::contains(report.messages, heading)) continue;
      report.objects = true;
      report.messages.push_back(heading);
      for (const auto [index, step] : std::views::enumerate(steps))
        report.messages.push_back(fmt::format("  {}. {}", index + 1, step));
    }
  }
  report.messages.push_back(fmt::format("{} is {}compatible in mode {}.", request.contracts.back(),
                                        report.objects ? "not " : "", request.mode));
  if (cases.empty()) cases.push_back({request.contracts.back(), "no change"});
  return cases;
}
}  // namespace

Report lint_contract(const std::string& contract, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    const Contract document = read_contract(std::filesystem::path(contract));
    Listing& rules = session.report.listings.emplace_back(
        Listing{"rules", {"line", "table", "column", "rule", "enforced", "message"}});
    std::int64_t enforced = 0;
    for (TableContract table : document.tables) {
      std::ranges::stable_sort(table.notes, {}, [](const RuleNote& note) { return note.place.line; });
      for (const RuleNote& note : table.notes) {
        rules.rows.push_back({note.place.line, table.name, Listing::Cell::unless_empty(note.column),
                              note.rule, Listing::Cell::flag(note.enforced), note.how});
        enforced += note.enforced ? 1 : 0;
      }
    }
    for (const Error& fault : document.faults | std::views::drop(1)) session.report.warn(fault.describe());
    if (!document.faults.empty()) throw Error(document.faults.front());
    session.report.messages.push_back(fmt::format("{} is valid, and elek enforces {} of its {}.", contract,
                                                  grouped(enforced),
                                                  counted(std::ssize(rules.rows), "rule")));
  });
}

Report diff_contracts(const DiffRequest& request, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    const std::vector<JunitCase> cases = report_changes(request, session.report);
    if (!request.junit.empty()) JunitFile(request.junit).finish(request.contracts.back(), cases);
  });
}

Report init(const InitRequest& request, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    draft_project({request.pipeline, request.store, request.files, settings_from_flags(request.settings)},
                  session);
  });
}

}  // namespace elek::api
