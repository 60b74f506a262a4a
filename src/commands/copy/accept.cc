#include "commands/copy/accept.h"

#include "base/text.h"
#include "commands/change/migrate.h"
#include "commands/load/detach.h"
#include "ledger/positions/extracts.h"

namespace elek {

const TableSettings* find_changed_copy(const Pipeline& pipeline, const BatchChoice& choice) {
  const auto found = std::ranges::find_if(pipeline.tables, [&](const TableSettings& table) {
    return table.copy && !table.copy->change.empty() &&
           (choice.table.empty() || equal_ignoring_case(choice.table, table.name())) &&
           (choice.batch == table.copy->relation || choice.batch == table.name());
  });
  return found != pipeline.tables.end() ? &*found : nullptr;
}

void accept_change(const TableSettings& table, const std::function<Pipeline(Catalogues)>& open,
                   const std::string& why, bool dry_run, Session& session) {
  const std::string& name = table.name();
  const CopiedTable& seen = table.copy.value();
  const Pipeline present = open({.asks_sources = true});
  for (const auto& [unread, error] : present.unreadable)
    if (unread == seen.database) throw Error(error);
  if (present.table(name).copy.value().change != seen.change)
    throw Error(ErrorKind::usage, "it has changed again since it was held", {seen.relation},
                "let elek run look at it first");
  const Pipeline accepted =
      open({.asks_sources = true, .accepts = [&](const std::string& other, bool) { return other == name; }});
  const bool is_gone = accepted.table(name).copy.value().is_gone;
  const auto record = [&](Run& run) {
    std::vector<std::string>& messages = session.report.messages;
    std::erase(messages, all_tables_fit);
    messages.push_back(name + (is_gone ? " keeps its rows, and is read no more unless it comes back."
                                       : " is taken as the source now has it."));
    auto transaction = run.store->write();
    const std::int64_t id = ledger::find_table(*transaction, table.subject.target).value_or(0);
    ledger::record_decision(*transaction, ledger::last_committed(*transaction, id).id, "release", 0, why);
    const bool has_a_slot =
        std::ranges::contains(ledger::slot_users(*transaction), id, &ledger::SlotUser::table_id);
    transaction->commit();
    transaction.reset();
    if (is_gone && has_a_slot) detach_table(run, name, "", why);
  };
  migrate(accepted, {.table = name, .dry_run = dry_run, .why = why, .then = record}, session);
}

}  // namespace elek
