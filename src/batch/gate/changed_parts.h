#pragma once

#include "spec/settings.h"
#include "types/row_layout.h"
#include "types/slices.h"

namespace elek {

// Which parts of a table have changed: its windows, for checks and models, and its slices, for exports.
class ChangedParts {
 public:
  // Unless it `is_exported`, any change is one to all slices.
  ChangedParts(const RowLayout& layout, const std::optional<Window>& window, bool is_exported)
      : layout_(layout),
        window_(window),
        is_exported_(is_exported),
        slices_lately_(is_exported ? 1021 : 0, {0, -1}) {
    windows_lately_.fill(1);
  }

  // For a row that comes or goes. One that only moves to another batch changes no window.
  void note(const StoredRow& row, bool only_moves) {
    if (!slices.all() || (!only_moves && !windows.all())) note_parts(row, only_moves);
  }

  WindowSet windows;
  SliceSet slices;

 private:
  void note_parts(const StoredRow& row, bool only_moves);

  const RowLayout& layout_;
  const std::optional<Window>& window_;
  bool is_exported_;
  std::size_t slot_ = window_ ? layout_.slot_of(window_->column) : 0;
  // These spare most rows a search of the sets.
  std::array<Micros, 509> windows_lately_{};
  std::vector<Slice> slices_lately_;
};

}  // namespace elek
