#include "batch/undo/integrity_check.h"

#include <fmt/format.h>

#include <ranges>

#include "types/packing.h"

namespace elek {

IntegrityCheck::IntegrityCheck(const LoadedTable& table, const Pipeline& pipeline, const Resources& resources)
    : table_(table), values_(resources.sixteenths(1)) {
  const TableSettings& own = table.settings;
  for (const std::size_t column : table.unique_columns()) rules_.push_back({Rule::Of::unique, {column}});
  for (const Parent& parent : own.parents)
    for (const Rule::Of of : {Rule::Of::child, Rule::Of::former_child})
      rules_.push_back({of, parent.from, &own, &parent});
  for (const TableSettings& child : pipeline.tables) {
    for (const Parent& parent : child.parents) {
      if (parent.name != own.subject.name) continue;
      rules_.push_back({Rule::Of::parent, {}, &child, &parent});
      for (const Column& column : parent.to)
        rules_.back().columns.push_back(*own.input.contract.find(column.name));
    }
  }
}

void IntegrityCheck::note(std::string_view before, std::string_view after, bool is_new) {
  const RowLayout& layout = table_.layout;
  for (const auto [index, rule] : std::views::enumerate(rules_)) {
    const std::string_view row = rule.of == Rule::Of::parent ? before : after;
    const auto is_unchanged = [&](std::size_t column) {
      return layout.part(before, layout.slot_of(column)) == layout.part(after, layout.slot_of(column));
    };
    if (row.empty() || rule.of == (is_new ? Rule::Of::former_child : Rule::Of::child) ||
        (!before.empty() && !after.empty() && std::ranges::all_of(rule.columns, is_unchanged)))
      continue;
    const std::size_t slot = layout.slot_of(rule.columns[0]);
    const Value value = layout.value(row, slot);
    if (value.is_null()) continue;
    key_.clear();
    append_packed(key_, Value::exact(index), Storage::exact);
    append_packed(key_, value, layout.slots()[slot].storage);
    values_.add(0, key_.view());
  }
}

void IntegrityCheck::verify_values(LedgerPort& transaction, const Rule& rule,
                                   const std::string& literals) const {
  const Dialect& dialect = transaction.dialect();
  const Subject& subject = rule.of == Rule::Of::unique ? table_.settings.subject : rule.child->subject;
  const Column& column =
      subject.columns[rule.of == Rule::Of::unique ? rule.columns[0] : rule.parent->from[0]];
  std::string sql = fmt::format("SELECT c.{0} FROM {1} AS c WHERE c.{0} IN ({2})", quote_name(column.name),
                                dialect.table(subject.target), literals);
  if (rule.of == Rule::Of::unique) {
    sql += " GROUP BY 1 HAVING count(*) > 1";
  } else {
    std::string same;
    for (const auto [from, to] : std::views::zip(rule.parent->from, rule.parent->to)) {
      sql += fmt::format(" AND c.{} IS NOT NULL", quote_name(subject.columns[from].name));
      same += fmt::format("{}p.{} = c.{}", same.empty() ? "" : " AND ", quote_name(to.name),
                          quote_name(subject.columns[from].name));
    }
    sql += fmt::format(" AND NOT EXISTS (SELECT 1 FROM {} AS p WHERE {})", dialect.table(rule.parent->target),
                       same);
  }
  bool leaves_orphans = false;
  transaction.select(sql + " LIMIT 1", {&column.type, 1}, [&](std::span<const Value> row) {
    const std::string value = fmt::format("{} {}", column.name, shown(row[0], column));
    if (rule.of == Rule::Of::unique)
      throw Error(
          ErrorKind::input,
          fmt::format("two rows of {} would have the {}, which must be unique", subject.name, value), {},
          "first undo the batch of the row that has it now; its _elek_batch is an id in elek_batches");
    leaves_orphans = rule.of == Rule::Of::former_child;
    if (leaves_orphans) return;
    throw Error(
        ErrorKind::input,
        fmt::format("a row of {} with the {} would have no parent in {}", subject.name, value,
                    rule.parent->name),
        {}, "undo the child's batch first (its _elek_batch is an id in elek_batches), or both with --run");
  });
  // The next publication then fails a check.
  if (leaves_orphans)
    ledger::note_lost_rows(transaction, ledger::find_table(transaction, rule.parent->target).value_or(0),
                           true);
}

void IntegrityCheck::verify(LedgerPort& transaction) {
  values_.read(mebibyte, [&](auto groups) {
    std::map<std::size_t, std::string> literals;
    for (const auto& group : groups) {
      Value index;
      Value value;
      const char* next = unpack(group.key.begin(), Storage::exact, index);
      const Type type =
          table_.settings.subject.columns[rules_[static_cast<std::size_t>(index.integer())].columns[0]].type;
      unpack(next, type.storage(), value);
      std::string& list = literals[static_cast<std::size_t>(index.integer())];
      list += (list.empty() ? "" : ", ") + transaction.dialect().literal(value, type);
    }
    for (const auto& [index, list] : literals) verify_values(transaction, rules_[index], list);
  });
}

}  // namespace elek
