#include "schema/chunk.h"

#include "schema/packing.h"

namespace elek {

void Chunk::reset(std::size_t column_count) {
  origins.clear();
  columns.resize(column_count);
  for (Cells& cells : columns) {
    cells.forms.clear();
    cells.typed.reset();
  }
  malformed.clear();
  tombstones.clear();
  text = TextQuality::unchecked;
  may_end_in_totals = false;
  cut_short.reset();
  arena.clear();
  render = nullptr;
}

std::string_view Chunk::raw(std::size_t row, std::string& spare) const {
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
