#include "judge/row_rule.h"

#include <fmt/format.h>
#include "types/expr/evaluator.h"

namespace elek {

std::string values_read(std::span<const std::size_t> read, std::span<const Column> columns,
                        const Chunk& chunk, std::size_t row) {
  std::string words;
  for (const std::size_t column : read)
    words += fmt::format("{} {} is {}", words.empty() ? ":" : ",", columns[column].name,
                         shown(chunk.columns[column].values[row], columns[column]));
  return words;
}

void apply_rule(const RowRule& rule, const Chunk& chunk, const TableContract& table, Verdict& verdict) {
  const auto& [name, text, condition] = rule;
  const std::vector<std::size_t> read = condition.columns();
  std::vector<Column> columns;
  Evaluator evaluator(chunk.columns);
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const Value holds = evaluator.evaluate(condition, row);
    if (holds.is_null() ? !holds.is_spoilt() : holds.integer() != 0) continue;
    const auto cell = [&](std::size_t column) { return chunk.columns[column].values[row]; };
    // A cell that could not be read has its own reason.
    if (std::ranges::any_of(read, &Value::is_spoilt, cell)) continue;
    if (columns.empty()) columns = table.columns();
    const std::string message =
        holds.is_null() ? fmt::format("{} has no result ({})", text, evaluator.fault()) : text + " is false";
    verdict.reject(row, {"", name, message + values_read(read, columns, chunk, row)});
  }
}

}  // namespace elek
