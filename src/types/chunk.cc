#include "types/chunk.h"

#include "base/unicode.h"
#include "types/packing.h"

namespace elek {

void append_unreadable(std::string& json, std::string_view text) {
  json += unreadable_start;
  // Without escapes, the text can be viewed in place.
  std::ranges::replace_copy_if(
      text, std::back_inserter(json), [](char c) { return c == '"' || c == '\\' || (c >= 0 && c < ' '); },
      '\'');
  json += "\"}";
}

void Cells::restore_unreadable() {
  for (std::size_t row = 0; row < forms.size(); ++row) {
    if (forms[row] != CellForm::nested || values[row].is_null()) continue;
    const std::string_view json = values[row].text();
    const std::size_t at = json.find(unreadable_start);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = json.substr(at + unreadable_start.size());
    values[row] = Value::text(rest.substr(0, rest.find('"')));
    forms[row] = CellForm::unreadable;
  }
}

void Chunk::reset(std::size_t column_count) {
  origins.clear();
  columns.resize(column_count);
  for (Cells& cells : columns) {
    cells.forms.clear();
    cells.typed.reset();
  }
  malformed.clear();
  tombstones.clear();
  doubted_tombstones.clear();
  passed_before.clear();
  passed_over.clear();
  carried_hashes.clear();
  blanked.clear();
  text = TextQuality::unchecked;
  is_of_a_sheet = is_of_xml = may_end_in_totals = has_stored_rows = has_carried_cells = false;
  records.reset();
  cut_short.reset();
  arena.clear();
  render = nullptr;
}

Value Chunk::keep_text(std::string_view made) {
  text = std::min(text, made.contains('\0') ? TextQuality::unchecked
                        : is_ascii(made)    ? TextQuality::ascii
                                            : TextQuality::utf8);
  return Value::text(arena.keep(made));
}

std::string_view Chunk::raw(std::size_t row, std::string& spare) const {
  if (const auto found = blanked.find(row); found != blanked.end()) return found->second.record;
  if (!render) return origins[row].raw;
  spare.clear();
  render(row, spare);
  return spare;
}

std::size_t Chunk::packed_size_max(std::size_t row, std::span<const RowLayout::Slot> slots) const {
  std::size_t size = slots.size() * packed_overhead_max;
  for (const RowLayout::Slot& slot : slots) {
    if (slot.storage != Storage::text) continue;
    const Value value = columns[slot.source].values[row];
    if (!value.is_null()) size += value.text().size();
  }
  return size;
}

char* Chunk::pack(char* out, std::size_t row, std::span<const RowLayout::Slot> slots) const {
  for (const RowLayout::Slot& slot : slots)
    out = elek::pack(out, columns[slot.source].values[row], slot.storage);
  return out;
}

}  // namespace elek
