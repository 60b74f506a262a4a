#include "commands/typed_values.h"

#include <ranges>

#include "base/text.h"
#include "judge/protect.h"
#include "judge/row_judge.h"
#include "read/record_decoder.h"
#include "types/packing.h"

namespace elek {

std::expected<TypedValues, Column> as_stored(Input input, bool cleans, TypedValues& texts) {
  input.shaping.derived.clear();
  if (!cleans) input.shaping.cleaned.clear();
  input.rules.clear();
  input.spelling.strict = false;
  RecordCells cells(input.labels.size());
  for (const auto& [column, text] : texts)
    if (!trim(text).empty()) cells[input.protection.in_contract(column)].text = text;
  Chunk chunk;
  Verdict verdict;
  chunk.reset(cells.size());
  append_row(chunk, 1, cells);
  RowJudge(input, Doubts()).judge(chunk, verdict);
  for (auto& [column, text] : texts) {
    const std::size_t sent = input.protection.in_contract(column);
    const Column& described = input.sent.fields[sent].column;
    const Value value = chunk.columns[sent].values[0];
    if (value.is_null()) return std::unexpected(described);
    text = to_text(value, described.type);
  }
  protect(input, chunk);
  TypedValues packed;
  for (const std::size_t column : std::views::keys(texts)) {
    Buffer bytes;
    append_packed(bytes, chunk.columns[column].values[0],
                  input.contract.fields[column].column.type.storage());
    packed[column] = bytes.view();
  }
  return packed;
}

}  // namespace elek
