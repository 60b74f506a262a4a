#include "publish/checks/silence.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "ledger/tables/sources.h"
#include "types/spelling/moment.h"

namespace elek {

std::vector<CheckResult> check_silence(LedgerPort& transaction, const TableSettings& table,
                                       std::int64_t table_id) {
  std::vector<CheckResult> results;
  std::optional<std::map<std::string, std::string>> heard;
  for (const TableSettings* sender : senders_of(table)) {
    if (!sender->every) continue;
    if (!heard) heard = ledger::last_heard(transaction, table_id);
    const std::string& last = (*heard)[sender->sender];
    const Parsed time = parse_moment(last, Kind::timestamp, {});
    if (!time) continue;
    const Micros silence = now() - time->value.integer();
    CheckResult& result = results.emplace_back(std::string(silence_check), table.name(),
                                               outcome_of(silence <= *sender->every, Severity::error),
                                               static_cast<double>(floor_div(silence, second)));
    result.sender = sender->sender;
    if (result.outcome == Outcome::pass) continue;
    result.message = fmt::format("{} has given nothing since {} UTC, and should every {}",
                                 sender->sender.empty() ? "its source" : sender->sender, last.substr(0, 19),
                                 sender->entry.value().at("source").at("every").spelling());
    result.findings = {{hash_of(sender->sender + '\n' + last)}};
  }
  ledger::apply_waivers(transaction, results);
  return results;
}

}  // namespace elek
