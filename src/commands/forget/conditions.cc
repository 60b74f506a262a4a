#include "commands/forget/conditions.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "batch/writing/source.h"
#include "commands/typed_values.h"
#include "ledger/tables/columns.h"

namespace elek {
namespace {

// No message repeats a value, as it would stay in a log.
Error wrong_condition(const std::string& message, std::string hint = {}) {
  return {ErrorKind::usage, message, {"--where"}, std::move(hint)};
}

// By the stored column that each names.
TypedValues read_conditions(const Input& input, const ledger::StoredColumns& stored,
                            std::span<const std::string> conditions) {
  TypedValues texts;
  for (const std::string& condition : conditions) {
    const std::size_t sign = condition.find('=');
    if (sign == std::string::npos) throw wrong_condition("it takes COLUMN=VALUE");
    const std::string_view name = trim(std::string_view(condition).substr(0, sign));
    if (const auto sent = input.sent.find(name); sent && input.protection.drops(*sent))
      throw wrong_condition(fmt::format("{} is dropped, so no stored row has it", name),
                            "name a column that is stored, such as the key");
    if (!input.sent.find(name) && stored.contains(to_lower(name)))
      throw wrong_condition(
          fmt::format("{} has left the contract, so no later row could be known by it", name),
          fmt::format("look up the key, and give that with --blank {} or without", name));
    if (!texts.emplace(input.contract.column_named(name, {"--where"}), condition.substr(sign + 1)).second)
      throw wrong_condition(fmt::format("{} is given twice", name), "forget each value by itself");
  }
  return texts;
}

// The values as a row that had them would be stored, or else why one is null. `texts` become their plain
// spellings.
std::expected<Sought, Error> as_sought(const Input& input, bool cleans, TypedValues& texts) {
  const auto packed = as_stored(input, cleans, texts);
  if (!packed)
    return std::unexpected(wrong_condition(
        fmt::format("{} needs a value of the type {}", packed.error().name, packed.error().type.name())));
  Sought erased;
  std::string tuple;
  for (const auto& [column, value] : *packed) {
    erased.columns.push_back(column);
    tuple += value;
  }
  erased.tuples.insert(std::move(tuple));
  const auto plain = std::views::values(texts);
  erased.texts.emplace(plain.begin(), plain.end());
  return erased;
}

// Empty if the table can do without the column.
std::string why_it_is_needed(const LoadedTable& table, std::size_t column, const TableShape& shape) {
  const TableSettings& settings = table.settings;
  if (std::ranges::contains(settings.input.contract.key, column)) return "is part of the key";
  if (settings.merge.version == column) return "is the version";
  if (settings.subject.window && settings.subject.window->column == column) return "gives the window";
  if (settings.sequence &&
      (settings.sequence->column == column || std::ranges::contains(settings.sequence->by, column)))
    return "is part of the sequence";
  return shape.find(settings.subject.columns[column].name)->required ? "is NOT NULL in the store" : "";
}

}  // namespace

// A value may be typed as it is sent, or copied from the table. Where `clean` changes even a clean value, the
// two may be different people's.
Sought read_where(Transaction& transaction, const LoadedTable& table,
                  std::span<const std::string> conditions) {
  auto texts = read_conditions(table.input, ledger::read_columns(transaction, table.entry.id), conditions);
  auto cleaned_texts = texts;
  auto typed = as_sought(table.input, false, texts);
  auto cleaned = as_sought(table.input, true, cleaned_texts);
  if (!typed && !cleaned) throw Error(cleaned.error());
  if (!typed || !cleaned || typed->tuples == cleaned->tuples) return typed ? *typed : *cleaned;
  const auto twice = as_sought(table.input, true, cleaned_texts);
  if ((!twice || twice->tuples != cleaned->tuples) && count_rows_with(transaction, table, *typed) != 0) {
    if (count_rows_with(transaction, table, *cleaned) == 0) return *typed;
    throw wrong_condition(
        "one row has this value, and another has what clean makes of it, so nothing was erased",
        "give the value as its sender spells it");
  }
  cleaned->tuples.merge(typed->tuples);
  cleaned->texts.merge(typed->texts);
  return *cleaned;
}

BlankedColumns::BlankedColumns(Transaction& transaction, std::span<const LoadedTable* const> reached,
                               std::span<const std::string> lists)
    : transaction_(transaction) {
  for (const std::string& list : lists) {
    for (const std::string_view word : split(list, ',')) {
      bool is_known = false;
      for (const LoadedTable* table : reached) {
        std::string name = to_lower(trim(word));
        const std::string qualifier = to_lower(table->settings.subject.name) + '.';
        if (name.starts_with(qualifier) && !table->input.sent.find(name)) name.erase(0, qualifier.size());
        if (const auto column = table->input.sent.find(name)) {
          name = to_lower(table->input.sent.fields[*column].column.name);
        } else if (!ledger::read_columns(transaction, table->entry.id).contains(name)) {
          continue;
        }
        names_[table].insert(name);
        is_known = true;
      }
      if (!is_known && reached.size() == 1)
        std::ignore = reached[0]->input.sent.column_named(trim(word), {"--blank"});
      if (!is_known)
        throw Error(ErrorKind::usage,
                    "no table that this forget reaches has a column " + in_quotes(trim(word)), {"--blank"},
                    "give COLUMN or TABLE.COLUMN, with commas between them");
    }
  }
}

std::vector<std::string> BlankedColumns::of(const LoadedTable& table,
                                            std::span<const std::size_t> links) const {
  if (!has_any_of(table) && links.empty()) return {};
  const Input& input = table.input;
  const std::string& table_name = table.settings.subject.name;
  std::set<std::string> names = has_any_of(table) ? names_.at(&table) : std::set<std::string>();
  for (const std::size_t column : links) names.insert(to_lower(input.contract.fields[column].column.name));
  const auto is_blanked = [&](std::size_t column) {
    return column < input.sent.fields.size() &&
           names.contains(to_lower(input.sent.fields[column].column.name));
  };
  for (const auto* computed : {&input.shaping.cleaned, &input.shaping.derived})
    for (const ComputedColumn& each : *computed)
      if (std::ranges::any_of(each.value.columns(), is_blanked))
        names.insert(to_lower(input.sent.fields[each.column].column.name));

  const TableShape shape = transaction_.describe(table.settings.subject.target);
  for (const std::string& name : names)
    if (const auto column = input.contract.find(name))
      if (const std::string need = why_it_is_needed(table, *column, shape); !need.empty())
        throw Error(
            ErrorKind::usage,
            fmt::format("{}.{} {}, so it cannot be blanked, and nothing was erased", table_name, name, need),
            {"--blank"}, "blank other columns, or erase the whole rows");
  if (table.layout.keyless() && table.settings.merge.replace == Replace::none &&
      table.settings.source->about().kind == BatchKind::file)
    throw Error(
        ErrorKind::usage,
        fmt::format("{} knows a row only by its content, so a blanked one that came again would count twice",
                    table_name),
        {"--blank"}, "give the table a key or replace: file, or erase the whole rows");
  return {names.begin(), names.end()};
}

}  // namespace elek
