#include "batch/gate/changed_parts.h"

namespace elek {

void ChangedParts::note_parts(const StoredRow& row, bool only_moves) {
  const Value time = window_ ? layout_.value(row.packed, slot_) : Value{};
  if (!only_moves && !window_) windows = WindowSet::everything();
  if (!only_moves && window_) {
    const Micros start = window_->start_of(time);
    if (std::exchange(windows_lately_[static_cast<std::size_t>(start / hour) % windows_lately_.size()],
                      start) != start)
      windows.add(start);
  }
  if (!is_exported_ && !slices.all()) slices = SliceSet::everything();
  if (slices.all()) return;
  const Slice slice{window_ ? partition_of(*window_, time) : 0, row.batch};
  Slice& lately = slices_lately_[static_cast<std::size_t>((slice.partition / hour) + slice.batch) %
                                 slices_lately_.size()];
  if (std::exchange(lately, slice) != slice) slices.add(slice);
}

}  // namespace elek
