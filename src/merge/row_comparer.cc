#include "merge/row_comparer.h"

#include <fmt/format.h>

#include "types/packing.h"

namespace elek {

RowComparer::RowComparer(const RowLayout& layout, std::span<const ColumnHistory> columns,
                         std::optional<std::size_t> version) {
  for (const RowLayout::Slot& slot : layout.compared())
    slots_.push_back({&slot.column, slot.storage, columns.empty() ? ColumnHistory() : columns[slot.source],
                      slot.source == version});
  for (const RowLayout::Slot& slot : layout.ignored())
    slots_.push_back({&slot.column, slot.storage, std::nullopt, slot.source == version});
}

void RowComparer::walk(const Pair& rows, const auto& on_difference) const {
  const char* ours = rows.incoming.begin();
  const char* theirs = rows.stored.begin();
  for (const Slot& slot : slots_) {
    Value incoming;
    Value stored;
    const std::string_view a(ours, unpack(ours, slot.storage, incoming));
    const std::string_view b(theirs, unpack(theirs, slot.storage, stored));
    if (a != b) on_difference(slot, incoming, stored, a <=> b);
    ours = a.end();
    theirs = b.end();
  }
}

Comparison RowComparer::compare(const Pair& rows) const {
  Comparison result{.equal_content = true, .identical = rows.incoming == rows.stored};
  if (result.identical) return result;
  walk(rows, [&](const Slot& slot, Value, Value stored, std::strong_ordering order) {
    if (slot.is_compared(stored, rows.stored_generation)) result.equal_content = false;
    if (slot.is_version) result.version = order;
  });
  return result;
}

bool RowComparer::has_same_values(const Pair& rows) const {
  bool same = true;
  if (rows.incoming != rows.stored)
    walk(rows, [&](const Slot& slot, Value, Value, std::strong_ordering) { same = same && !slot.history; });
  return same;
}

std::vector<Reason> RowComparer::differences(const Pair& rows) const {
  std::vector<Reason> reasons;
  walk(rows, [&](const Slot& slot, Value incoming, Value stored, std::strong_ordering) {
    if (!slot.is_compared(stored, rows.stored_generation)) return;
    reasons.push_back({slot.column->name, "conflict",
                       fmt::format("is {}, but the stored row with this key has {}",
                                   shown(incoming, *slot.column), shown(stored, *slot.column))});
  });
  return reasons;
}

}  // namespace elek
