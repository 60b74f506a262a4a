#include "judge/protect.h"

#include <ranges>

namespace elek {

bool is_a_hash(std::string_view text) {
  return text.size() == KeyedHash::Hex().size() &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

void protect(const Input& input, Chunk& chunk) {
  for (const std::size_t column : input.protection.hashed) {
    KeyedHash hash = input.protection.hasher();
    const Type type = chunk.has_stored_rows ? Type{Kind::text} : input.sent.fields[column].column.type;
    for (Value& value : chunk.columns[column].values) {
      if (value.is_null() || (chunk.has_stored_rows && is_a_hash(value.text()))) continue;
      value = Value::text(chunk.arena.keep(type.kind == Kind::text ? hash.hex_of(value.text())
                                                                   : hash.hex_of(to_text(value, type))));
    }
  }
  for (const auto& [column, row, value] : chunk.carried_hashes) chunk.columns[column].values[row] = value;
  for (const std::size_t column : std::views::reverse(input.protection.dropped))
    chunk.columns.erase(chunk.columns.begin() + static_cast<std::ptrdiff_t>(column));
}

void take_carried_cells(const Input& input, Chunk& chunk) {
  for (std::size_t column = 0; column < input.sent.fields.size(); ++column) {
    Cells& cells = chunk.columns[column];
    for (std::size_t row = 0; row < cells.forms.size(); ++row) {
      if (cells.forms[row] != CellForm::carried) continue;
      const Type type = input.sent.fields[column].column.type;
      if (!type.is_temporal()) cells.forms[row] = type.is_numeric() ? CellForm::number : CellForm::plain;
      const bool is_hidden = input.protection.drops(column) ||
                             (input.protection.hashes(column) && is_a_hash(cells.values[row].text()));
      if (is_hidden)
        chunk.carried_hashes.push_back({column, row, std::exchange(cells.values[row], Value::spoilt())});
    }
  }
}

}  // namespace elek
