#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "batch/migration/migration.h"
#include "batch/migration/protected_table.h"
#include "ledger/format.h"
#include "ledger/past/key_log.h"
#include "ledger/tables/tables.h"
#include "types/row_converter.h"

namespace elek {
namespace {

void find_renames(const ledger::StoredColumns& wanted, const Renames& asked, MigrationPlan& plan) {
  Renames all;
  for (const auto& [name, column] : plan.stored)
    for (const auto& [now, other] : wanted)
      if (!column.contract_id.empty() && column.contract_id == other.contract_id && name != now &&
          !column.has_left() && !(wanted.contains(name) && wanted.at(name).contract_id == column.contract_id))
        all.emplace(name, now);
  for (const auto& [from, to] : asked)
    if (plan.stored.contains(from) && wanted.contains(to) &&
        (!wanted.contains(from) || std::ranges::contains(std::views::values(asked), from)))
      all[from] = to;
  for (const auto& [from, to] : all) {
    const bool is_taken = plan.stored.contains(to) && !all.contains(to);
    (is_taken ? plan.joined : plan.renamed).emplace(from, to);
    if (is_taken)
      plan.obstacles.push_back(
          fmt::format("has both {} and {}, which the contract takes for one column", from, to));
  }
}

// Two different ids say that they are two columns.
void find_possible_renames(Transaction& transaction, const TableSettings& table, const TableShape& shape,
                           const ledger::StoredColumns& wanted, MigrationPlan& plan) {
  const auto is_new = [&](const std::string& name) {
    return !plan.stored.contains(name) && !std::ranges::contains(std::views::values(plan.renamed), name);
  };
  for (const auto& [name, column] : plan.stored) {
    if (wanted.contains(plan.name_for(name)) || column.has_left()) continue;
    std::vector<std::string> heirs;
    for (const auto& [now, other] : wanted)
      if (is_new(now) && (column.contract_id.empty() || other.contract_id.empty())) heirs.push_back(now);
    if (heirs.empty() || (!plan.has_any_rows &&
                          transaction.integer(fmt::format("SELECT 1 FROM {} WHERE {} IS NOT NULL LIMIT 1",
                                                          transaction.dialect().table(table.subject.target),
                                                          quote_name(shape.find(name)->name))) == 0))
      continue;
    plan.lost.push_back(name);
    plan.gained = std::move(heirs);
  }
}

bool all_values_fit(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                    const TableShape& shape, const std::string& column, Type from, Type to) {
  const int digits = to.precision - to.scale;
  if (from.kind != Kind::integer || digits > 18) return true;
  if (plan.has_any_rows) return false;
  // An undo or the history may bring an earlier value back.
  const RowLayout layout = plan.stored_layout(shape);
  const auto slot = static_cast<std::size_t>(
      std::ranges::find(layout.slots(), column,
                        [](const RowLayout::Slot& each) { return each.column.name; }) -
      layout.slots().begin());
  bool fit = true;
  const ledger::Table entry{plan.table_id};
  const Resources resources;
  ledger::KeyLog(transaction, {table.subject.target, layout, entry}, resources, 0)
      .scan_rows([&](std::string_view, std::string_view row) {
        const Value value = layout.value(row, slot);
        fit = fit && (value.is_null() ||
                      (value.exact() < power_of_ten(digits) && value.exact() > -power_of_ten(digits)));
      });
  return fit && transaction.integer(fmt::format("SELECT 1 FROM {0} WHERE {1} >= {2} OR {1} <= -{2} LIMIT 1",
                                                transaction.dialect().table(table.subject.target),
                                                quote_name(column), power_of_ten(digits))) == 0;
}

}  // namespace

const std::string& MigrationPlan::name_for(const std::string& name) const {
  return renamed.contains(name) ? renamed.at(name) : joined.contains(name) ? joined.at(name) : name;
}

RowLayout MigrationPlan::stored_layout(const TableShape& shape) const {
  std::vector<Column> columns;
  std::map<std::int64_t, std::size_t> places;
  std::vector<std::size_t> ignored;
  for (const auto& [name, column] : stored) {
    if (column.key_position) places[*column.key_position] = columns.size();
    if (!column.key_position && (column.ignored || column.has_left())) ignored.push_back(columns.size());
    columns.push_back({shape.find(name)->name, Type::named(column.type).value()});
  }
  const auto key = std::views::values(places);
  return {columns, std::vector(key.begin(), key.end()), ignored};
}

void MigrationPlan::require_no_obstacle(const TableSettings& table) const {
  if (!obstacles.empty())
    throw Error(ErrorKind::usage,
                fmt::format("the table {} {}", table.subject.target, fmt::join(obstacles, ", and ")),
                table.place, "elek migrate converts the stored rows; elek migrate --dry-run shows how");
  if (lost.empty()) return;
  const std::vector<std::string_view> names(gained.begin(), gained.end());
  throw Error(
      ErrorKind::usage,
      fmt::format("the contract of {} has lost {} and gained {}; is that a rename?", table.subject.name,
                  fmt::join(lost, ", "), fmt::join(gained, ", ")),
      table.place,
      fmt::format("if it is, run elek migrate --rename {}; if not, run elek migrate",
                  shell_word(fmt::format("{}={}", lost[0], nearest(lost[0], names).value_or(names[0])))));
}

std::string MigrationPlan::describe(const TableSettings& table) const {
  std::vector<std::string> changes;
  for (const Renames* names : {&renamed, &joined})
    for (const auto& [from, to] : *names) changes.push_back(fmt::format("renamed {} to {}", from, to));
  for (const Retyped& each : retyped)
    changes.push_back(fmt::format("{} {} from {} to {}", each.widens ? "widened" : "converted",
                                  each.column.name, each.from.name(), each.column.type.name()));
  for (const std::string& name : lost)
    changes.push_back(name + " has left the contract, and keeps its values");
  const TableContract& contract = table.input.contract;
  if (is_rekeyed)
    changes.push_back(contract.key.empty()
                          ? "rows are known by their present content"
                          : fmt::format("the key is now ({})", contract.names_of(contract.key)));
  return fmt::format("{}: {}", table.subject.name, fmt::join(changes, "; "));
}

MigrationPlan plan_migration(Transaction& transaction, const TableSettings& table, const Renames& asked,
                             StoredRows rows) {
  MigrationPlan plan{.has_any_rows = rows == StoredRows::any};
  const TableShape shape = transaction.describe(table.subject.target);
  if (shape.find("_elek_batch") == nullptr || !ledger::exists(transaction)) return plan;
  plan.table_id = ledger::find_table(transaction, table.subject.target).value_or(0);
  plan.stored = ledger::read_columns(transaction, plan.table_id);
  // The ledger has its own word on a table that has lost a part of its key.
  const auto is_dropped = [&](const auto& column) { return shape.find(column.first) == nullptr; };
  if (plan.stored.empty() || std::ranges::any_of(plan.stored, [&](const auto& column) {
        return is_dropped(column) && column.second.key_position;
      }))
    return {};
  std::erase_if(plan.stored, is_dropped);

  std::vector<std::string> ids;
  ids.reserve(table.input.contract.fields.size());
  for (const Field& field : table.input.contract.fields) ids.push_back(field.id);
  const RowLayout layout = table.input.layout();
  const ledger::StoredColumns wanted = ledger::wanted_columns(layout, ids);
  find_renames(wanted, asked, plan);
  verify_protection(transaction, table, plan);
  find_possible_renames(transaction, table, shape, wanted, plan);
  ledger::StoredColumns renamed;
  for (const auto& [name, column] : plan.stored) {
    const std::string& now = plan.name_for(name);
    if (!plan.joined.contains(name)) renamed[now] = column;
    const auto found = std::ranges::find_if(
        table.subject.columns, [&](const Column& other) { return equal_ignoring_case(other.name, now); });
    const bool is_wanted = found != table.subject.columns.end();
    if (const Type from = Type::named(column.type).value(); is_wanted && found->type != from) {
      plan.retyped.push_back(
          {*found, from,
           widens(from, found->type) &&
               all_values_fit(transaction, table, plan, shape, shape.find(name)->name, from, found->type)});
      if (!plan.retyped.back().widens)
        plan.obstacles.push_back(fmt::format("stores {} as {}, but the contract now says {}", name,
                                             column.type, found->type.name()));
    }
    if (layout.keyless() && shape.find("_elek_hash") != nullptr && !column.has_left() &&
        (is_wanted && !wanted.at(now).ignored) == column.ignored) {
      plan.is_rekeyed = true;
      plan.obstacles.push_back(fmt::format(
          "has no key, so its rows are known by their content, and whether {} is part of that has changed",
          name));
    }
  }
  if (ledger::describe_key(renamed) != ledger::describe_key(wanted)) {
    plan.is_rekeyed = true;
    plan.obstacles.push_back(fmt::format("is stored with {}, but now has {}", ledger::describe_key(renamed),
                                         ledger::describe_key(wanted)));
  }
  return plan;
}

}  // namespace elek
