#include "sieve/totals_row.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

bool is_totals_label(std::string_view text) {
  constexpr std::array<std::string_view, 16> labels{
      "total",  "totals", "grand total",   "subtotal", "sum",    "summe",        "gesamt", "gesamtsumme",
      "totale", "totaal", "total général", "suma",     "toplam", "genel toplam", "итого",  "合计"};
  text = trim(text.ends_with(')') ? text.substr(0, text.rfind('(')) : text);
  if (text.ends_with(':')) text = trim(text.substr(0, text.size() - 1));
  return std::ranges::contains(labels, fold(text));
}

bool enumerates(const Field& field) {
  return std::ranges::any_of(field.rules, [](const Rule& rule) {
    return !rule.tolerance && std::holds_alternative<OneOf>(rule.tests.front());
  });
}

}  // namespace

bool is_totals_row(const Chunk& chunk, std::size_t row, const TableContract& table) {
  int labels = 0;
  int numbers = 0;
  for (std::size_t column = 0; column < table.fields.size(); ++column) {
    const Field& field = table.fields[column];
    const Value cell = chunk.columns[column].values[row];
    if (cell.is_null() || trim(cell.text()).empty()) continue;
    if (is_totals_label(cell.text()) && !enumerates(field)) {
      ++labels;
    } else if (field.column.type.is_numeric()) {
      ++numbers;
    } else {
      return false;
    }
  }
  return labels == 1 && numbers > 0;
}

}  // namespace elek
