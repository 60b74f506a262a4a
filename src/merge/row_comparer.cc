#include "merge/row_comparer.h"

#include <fmt/format.h>

#include "types/packing.h"
#include "types/spelling/canonical_json.h"

namespace elek {

RowComparer::RowComparer(const RowLayout& layout, std::span<const ColumnHistory> columns) {
  for (const RowLayout::Slot& slot : layout.compared())
    slots_.push_back({&slot.column, slot.storage, columns.empty() ? ColumnHistory() : columns[slot.source]});
  for (const RowLayout::Slot& slot : layout.ignored())
    slots_.push_back({&slot.column, slot.storage, std::nullopt});
}

void RowComparer::walk(const Pair& rows, const auto& on_difference) const {
  const char* ours = rows.incoming.begin();
  const char* theirs = rows.stored.begin();
  for (const Slot& slot : slots_) {
    Value incoming;
    Value stored;
    const std::string_view a(ours, unpack(ours, slot.storage, incoming));
    const std::string_view b(theirs, unpack(theirs, slot.storage, stored));
    const auto only_gains_nulls = [&] {
      return rows.lacks_null_members && slot.column->type.kind == Kind::json && !incoming.is_null() &&
             !stored.is_null() && canonical_json(incoming.text(), NullMembers::left_out) == stored.text();
    };
    if (a != b && !only_gains_nulls()) on_difference(slot, incoming, stored);
    ours = a.end();
    theirs = b.end();
  }
}

bool RowComparer::has_equal_content(const Pair& rows) const {
  bool equal = true;
  walk(rows, [&](const Slot& slot, Value, Value stored) {
    equal = equal && !slot.is_compared(stored, rows.stored_generation);
  });
  return equal;
}

bool RowComparer::has_same_values(const Pair& rows) const {
  bool same = true;
  if (rows.incoming != rows.stored)
    walk(rows, [&](const Slot& slot, Value, Value) { same = same && !slot.history; });
  return same;
}

std::vector<Reason> RowComparer::differences(const Pair& rows) const {
  std::vector<Reason> reasons;
  walk(rows, [&](const Slot& slot, Value incoming, Value stored) {
    if (!slot.is_compared(stored, rows.stored_generation)) return;
    reasons.push_back({slot.column->name, "conflict",
                       fmt::format("is {}, but the stored row with this key has {}",
                                   shown(incoming, *slot.column), shown(stored, *slot.column))});
  });
  return reasons;
}

}  // namespace elek
