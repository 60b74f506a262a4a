#include "judge/computed_cells.h"

#include <fmt/format.h>

#include <ranges>

#include "base/unicode.h"
#include "judge/row_rule.h"
#include "types/expr/evaluator.h"
#include "types/spelling/conversion.h"

namespace elek {
namespace {

// What an expression cannot read is left for the parser to reject.
bool is_readable(const Chunk& chunk, std::size_t column, std::size_t row) {
  const Value value = chunk.columns[column].values[row];
  return value.is_null() ||
         (chunk.columns[column].forms[row] != CellForm::unreadable &&
          chunk.columns[column].forms[row] != CellForm::carried &&
          (chunk.text != TextQuality::unchecked || (is_utf8(value.text()) && !value.text().contains('\0'))));
}

Cells cleaned_column(const ComputedColumn& each, const Column& target, std::span<const Column> as_text,
                     Chunk& chunk, Verdict& verdict) {
  std::vector<std::size_t> read = each.value.columns();
  const std::vector<std::size_t> shown = read;
  read.push_back(each.column);
  for (const std::size_t column : read) spell_cells(chunk.columns[column], chunk.arena);
  Cells cells = chunk.columns[each.column];
  Evaluator evaluator(chunk.columns);
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    if ((verdict.malformed(row) && !verdict.removal(row)) ||
        !std::ranges::all_of(read, [&](std::size_t column) { return is_readable(chunk, column, row); }))
      continue;
    Value result = evaluator.evaluate(each.value, row);
    Value& value = cells.values[row];
    if (result.is_spoilt()) {
      verdict.reject(row, {as_text[each.column].name, "clean",
                           fmt::format("{} has no result ({}){}", each.text, evaluator.fault(),
                                       values_read(shown, as_text, chunk, row))});
      value = result;
      continue;
    }
    // In a format with no kinds of value, an empty cell is null.
    if (!result.is_null() && result.text().empty() && cells.forms[row] == CellForm::plain) result = {};
    if (result.is_null() ? value.is_null() : !value.is_null() && result.text() == value.text()) continue;
    verdict.mark_repaired(row, target);
    value = result.is_null() ? result : chunk.keep_text(result.text());
    if (result.is_null() || cells.forms[row] != CellForm::number || !is_json_number(result.text()))
      cells.forms[row] = CellForm::plain;
  }
  return cells;
}

}  // namespace

void clean_cells(std::span<const ComputedColumn> cleaned, const TableContract& table, Chunk& chunk,
                 Verdict& verdict) {
  if (cleaned.empty()) return;
  std::vector<Column> as_text = table.columns();
  for (Column& column : as_text) column.type = {Kind::text};
  std::vector<Cells> results;
  results.reserve(cleaned.size());
  for (const ComputedColumn& each : cleaned)
    results.push_back(cleaned_column(each, table.fields[each.column].column, as_text, chunk, verdict));
  for (const auto [each, cells] : std::views::zip(cleaned, results))
    chunk.columns[each.column] = std::move(cells);
}

void append_facts(const BatchFacts& batch, Chunk& chunk) {
  for (const Value fact :
       {batch.date ? Value::exact(floor_div(*batch.date, day)) : Value{},
        Value::text(chunk.arena.keep(is_utf8(batch.name) ? std::string(batch.name) : printable(batch.name)))})
    chunk.columns.push_back({std::vector(chunk.rows(), fact)});
}

void derive_cells(const ComputedColumn& derived, const TableContract& table, Chunk& chunk, Verdict& verdict) {
  const std::vector<std::size_t> read = derived.value.columns();
  const bool is_text = derived.value.type.storage() == Storage::text;
  std::vector<Column> columns;
  Cells& cells = chunk.columns[derived.column];
  cells.forms.clear();
  cells.typed = is_text ? std::nullopt : std::optional(Typed{derived.value.type});
  Evaluator evaluator(chunk.columns);
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    Value& value = cells.values[row] = Value::spoilt();
    // A cell that could not be read has its own reason.
    if (std::ranges::any_of(
            read, [&](std::size_t column) { return chunk.columns[column].values[row].is_spoilt(); }))
      continue;
    value = evaluator.evaluate(derived.value, row);
    if (is_text && !value.is_null()) value = chunk.keep_text(value.text());
    if (!value.is_spoilt()) continue;
    if (columns.empty()) {
      columns = table.columns();
      columns.insert(columns.end(), {{"_date", {Kind::date}}, {"_file"}});
    }
    verdict.reject(row, {columns[derived.column].name, "derive",
                         fmt::format("{} has no result ({}){}", derived.text, evaluator.fault(),
                                     values_read(read, columns, chunk, row))});
  }
}

}  // namespace elek
