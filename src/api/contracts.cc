// elek contract lint and elek init.

#include <fmt/format.h>
#include <ranges>
#include "api/flags.h"
#include "api/perform.h"
#include "base/text.h"
#include "commands/init/init.h"
#include "spec/contract/contract.h"

namespace elek::api {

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

Report init(const InitRequest& request, const Environment& environment) {
  return perform(environment, [&](Session& session) {
    draft_project({request.pipeline,
                   request.store,
                   request.files,
                   settings_from_flags(request.settings),
                   request.tables,
                   request.tap,
                   request.config,
                   {request.key, request.on_change, request.replace},
                   request.add,
                   request.tight,
                   request.dry_run},
                  session);
  });
}

}  // namespace elek::api
