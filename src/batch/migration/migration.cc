#include "batch/migration/migration.h"

#include <fmt/format.h>

#include <ranges>

#include "batch/gate/fingerprint.h"
#include "batch/migration/protected_table.h"
#include "batch/migration/table_rewriter.h"
#include "batch/profile/profile.h"
#include "ledger/past/layouts.h"

namespace elek {
namespace {

// Whether rows that the ledger keeps packed can still be read, by the layouts that they were packed in.
bool keeps_packed_rows(const TableSettings& table, const MigrationPlan& plan) {
  const TableContract& contract = table.input.contract;
  const auto changes_the_key = [&](const MigrationPlan::Retyped& each) {
    return each.from.scale != each.column.type.scale &&
           (contract.key.empty() || std::ranges::contains(contract.key, *contract.find(each.column.name)));
  };
  return plan.obstacles.empty() && std::ranges::none_of(plan.retyped, changes_the_key) &&
         (plan.renamed.empty() || !contract.key.empty());
}

std::string stored_name(const MigrationPlan& plan, const Column& column) {
  for (const auto& [from, to] : plan.renamed)
    if (to == to_lower(column.name)) return from;
  return column.name;
}

bool can_alter_in_place(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan) {
  const Dialect& dialect = transaction.dialect();
  const TableShape shape = transaction.describe(table.subject.target);
  const auto takes_the_type = [&](const MigrationPlan::Retyped& each) {
    return dialect.traits.alters_types ||
           dialect.column_type(each.from) == dialect.column_type(each.column.type) ||
           (table.adopt && dialect.holds(*shape.find(stored_name(plan, each.column)), each.column));
  };
  return keeps_packed_rows(table, plan) && std::ranges::all_of(plan.retyped, takes_the_type);
}

void rename_columns(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan) {
  const std::string& target = table.subject.target;
  const TableShape shape = transaction.describe(target);
  std::vector<std::pair<std::string, std::string>> second_steps;
  for (const auto& [from, to] : plan.renamed) {
    const std::string& name = table.subject.columns[*table.input.contract.find(to)].name;
    // Two may swap their names.
    if (plan.stored.contains(to))
      second_steps.emplace_back(fmt::format("_elek_renamed_{}", second_steps.size()), name);
    transaction.rename_column(target, shape.find(from)->name,
                              plan.stored.contains(to) ? second_steps.back().first : name);
  }
  for (const auto& [from, to] : second_steps) transaction.rename_column(target, from, to);
}

// Values that were different, as 1 and 01, may have become one.
void verify_unique(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan) {
  for (const MigrationPlan::Retyped& each : plan.retyped) {
    if (!std::ranges::contains(table.input.contract.unique, *table.input.contract.find(each.column.name)))
      continue;
    transaction.select(
        fmt::format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL GROUP BY 1 HAVING count(*) > 1 LIMIT 1",
                    quote_name(each.column.name), transaction.dialect().table(table.subject.target)),
        {&each.column.type, 1}, [&](std::span<const Value> row) {
          throw Error(
              ErrorKind::input,
              fmt::format(
                  "several rows of {} would have the {} {}, which must be unique, so nothing was changed",
                  table.subject.name, each.column.name, shown(row[0], each.column)),
              {}, "send those rows again with other values first, or take unique out of the contract");
        });
  }
}

void update_columns(LedgerPort& transaction, const TableSettings& table, const MigrationPlan& plan) {
  const std::int64_t generation = ledger::next_generation(transaction, plan.table_id);
  ledger::StoredColumns columns;
  for (const auto& [name, column] : plan.stored)
    if (!plan.joined.contains(name)) columns[plan.name_for(name)] = column;
  for (const auto& [from, to] : plan.joined) {
    columns[to].generation = plan.stored.at(from).generation;
    columns[to].absences.clear();
  }
  for (const auto& [from, to] : plan.stored)
    if (plan.name_for(from) != from) rename_in_profile(transaction, plan.table_id, from, plan.name_for(from));
  const ledger::StoredColumns wanted = ledger::wanted_columns(table.input.layout(), {});
  for (const auto& [name, column] : wanted)
    if (column.key_position) columns.try_emplace(name, ledger::StoredColumn{.generation = generation});
  for (auto& [name, column] : columns) {
    const auto now = wanted.find(name);
    if (now != wanted.end()) column.type = now->second.type;
    column.key_position = now != wanted.end() ? now->second.key_position : std::nullopt;
    column.ignored = now == wanted.end() || now->second.ignored;
  }
  ledger::write_columns(transaction, plan.table_id, columns);
}

}  // namespace

void verify_migration(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan) {
  const TableShape shape = transaction.describe(table.subject.target);
  const bool is_in_place = plan.empty() || can_alter_in_place(transaction, table, plan);
  if (!is_in_place) require_only_own_columns(table, shape, plan.stored_layout(shape));
  std::vector<std::string> widened;
  for (const MigrationPlan::Retyped& each : plan.retyped)
    if (const TableShape::Column* stored = shape.find(stored_name(plan, each.column));
        !is_in_place || !transaction.dialect().holds(*stored, each.column))
      widened.push_back(stored->name);
  transaction.verify_layout(table.subject.target, table.input.layout(), widened);
}

Migrated migrate_table(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                       bool may_quarantine, Session& session) {
  Migrated result{.ends_undo = !keeps_packed_rows(table, plan)};
  std::optional<TableRewriter> rewriter;
  const bool is_in_place = can_alter_in_place(transaction, table, plan);
  if (!is_in_place || !plan.retyped.empty())
    suspend_fingerprint(transaction, table.subject.target, plan.table_id);
  if (!is_in_place) rewriter.emplace(transaction, table, plan, session).take_out(result.ends_undo);
  rename_columns(transaction, table, plan);
  ledger::rename_in_layouts(transaction, plan.table_id, plan.renamed);
  rename_protected_columns(transaction, table, plan);
  if (rewriter) {
    rewriter->put_back();
    result.quarantined = rewriter->settle_failures(may_quarantine);
    if (result.ends_undo) rewriter->put_back_pasts();
    result.rows = rewriter->rows;
    result.samples = std::move(rewriter->samples);
    verify_unique(transaction, table, plan);
  } else {
    const TableShape shape = transaction.describe(table.subject.target);
    for (const MigrationPlan::Retyped& each : plan.retyped)
      if (!transaction.dialect().holds(*shape.find(each.column.name), each.column))
        transaction.widen_column(table.subject.target, each.column);
  }
  update_columns(transaction, table, plan);
  return result;
}

}  // namespace elek
