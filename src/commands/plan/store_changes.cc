#include "commands/plan/store_changes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "batch/loading/known_senders.h"
#include "batch/loading/preparation.h"
#include "batch/loading/reading.h"
#include "ledger/format.h"
#include "ledger/tables/tables.h"

namespace elek {
namespace {

void foresee_columns(const TableSettings& table, const MigrationPlan& plan, Forecast& forecast) {
  std::set<std::string> stored;
  for (const auto& [name, column] : plan.stored) {
    if (column.has_left()) continue;
    stored.insert(plan.name_for(name));
    if (!table.input.contract.find(plan.name_for(name)))
      forecast.add(Action::alter, name + " leaves the contract, and keeps its values");
  }
  for (const auto& [from, to] : plan.renamed)
    forecast.add(Action::alter, fmt::format("{} is renamed to {}", from, to));
  for (const MigrationPlan::Retyped& each : plan.retyped)
    forecast.add(Action::alter, fmt::format("{} is widened from {} to {}", each.column.name, each.from.name(),
                                            each.column.type.name()));
  for (const Column& column : table.subject.columns)
    if (!stored.contains(to_lower(column.name)))
      forecast.add(Action::alter, "the column " + column.name + " is added");
}

void foresee_senders(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                     Forecast& forecast) {
  const std::vector<ledger::SourceEntry> known = ledger::sources_of(transaction, plan.table_id);
  const std::vector<const ledger::SourceEntry*> sources = match_senders(transaction, table, known);
  for (const auto [sender, source] : std::views::zip(senders_of(table), sources)) {
    if (source == nullptr)
      forecast.add(Action::alter, sender->sender.empty() ? "it gets a new source"
                                                         : "the sender " + sender->sender + " is added");
    if (source != nullptr && plan.has_any_rows && source->name != sender->sender &&
        source->origin != place_of_sender(*sender))
      forecast.add(Action::stop, "no sender reads just what its source did, so rows could be loaded twice");
    if (source == nullptr) continue;
    const auto changed = changed_readings(transaction, *sender, *source, plan.table_id, plan.has_any_rows);
    if (changed.empty()) continue;
    forecast.add(Action::reload,
                 fmt::format("{} of {} has changed, and the rows that are loaded stay as they were read",
                             fmt::join(changed, ", "), sender->label()));
    forecast.advice.push_back(
        {fmt::format("Read {} again; or add --accept, and only new rows get the new settings",
                     sender->label()),
         reload_command(*sender)});
  }
}

}  // namespace

void foresee_store(Transaction& transaction, const TableSettings& table, StoredRows rows,
                   Forecast& forecast) {
  MigrationPlan plan;
  try {
    plan = plan_migration(transaction, table, {}, rows);
    verify_table(transaction, table, rows);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
    if (plan.obstacles.empty() && plan.lost.empty()) return forecast.refuse(error);
    forecast.add(Action::migrate, fmt::format("{}; {}", error.what(), error.hint()));
    return forecast.advice.push_back({"See how " + table.name() + " would be converted",
                                      "migrate --dry-run --table " + shell_word(table.name())});
  }
  const std::string& target = table.subject.target;
  if (plan.table_id == 0) {
    const bool was_there = ledger::exists(transaction) && ledger::find_table(transaction, target);
    return forecast.add(Action::alter, transaction.has_table(target) ? "the table " + target + " is adopted"
                                       : was_there
                                           ? "the table " + target + " is gone, and is made and loaded anew"
                                           : "the table " + target + " is made");
  }
  foresee_columns(table, plan, forecast);
  foresee_senders(transaction, table, plan, forecast);
  if (table.history && !transaction.has_table(table.history->target))
    forecast.add(Action::alter, "its history is kept from now on");
}

}  // namespace elek
