#include "sieve/row_rule.h"

#include <fmt/format.h>
#include "expr/evaluator.h"

namespace elek {

void RowRule::judge(const Chunk& chunk, const TableContract& table, Verdict& verdict) const {
  const std::vector<std::size_t> read = condition.columns();
  Evaluator evaluator(chunk.columns);
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const Value holds = evaluator.evaluate(condition, row);
    if (holds.is_null() ? !holds.is_spoilt() : holds.integer() != 0) continue;
    const auto cell = [&](std::size_t column) { return chunk.columns[column].values[row]; };
    // A cell that could not be read has its own reason.
    if (std::ranges::any_of(read, &Value::is_spoilt, cell)) continue;
    std::string message =
        holds.is_null() ? fmt::format("{} has no result ({})", text, evaluator.fault()) : text + " is false";
    for (const std::size_t column : read)
      message += fmt::format("{} {} is {}", column == read[0] ? ":" : ",", table.fields[column].column.name,
                             shown(cell(column), table.fields[column].column));
    verdict.reject(row, {"", name, std::move(message)});
  }
}

}  // namespace elek
