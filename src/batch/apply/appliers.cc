#include "batch/apply/appliers.h"

namespace elek {

void TableApplier::apply(std::span<const Change> changes) {
  appended_.clear();
  replaced_.clear();
  removed_.clear();
  for (const Change& change : changes) {
    if (change.op == Change::Op::remove) {
      removed_.push_back(change.key);
    } else {
      (change.op == Change::Op::insert ? appended_ : replaced_).push_back(change.after);
    }
  }
  if (!removed_.empty()) rows_.remove(removed_);
  rows_.replace(replaced_);
  rows_.append(appended_);
  if (!appended_.empty()) empty_range_.filled(changes.back().key);
}

ChangedWindows::ChangedWindows(const RowLayout& layout, const std::optional<Window>& window)
    : layout_(layout), window_(window) {
  lately_.fill(1);
}

void ChangedWindows::touch(std::string_view row) {
  if (!window_) return found.add(WindowSet::everything());
  const Micros start = window_->start_of(layout_.value(row, slot_));
  Micros& lately = lately_[static_cast<std::size_t>(start / hour) % lately_.size()];
  if (std::exchange(lately, start) != start) found.add(start);
}

void ChangedWindows::apply(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (found.all()) return;
    if (change.op == Change::Op::update && change.before.packed == change.after.packed) continue;
    if (change.op != Change::Op::insert) touch(change.before.packed);
    if (change.op != Change::Op::remove) touch(change.after.packed);
  }
}

ChangedSlices::ChangedSlices(const RowLayout& layout, const std::optional<Window>& window, bool wanted)
    : layout_(layout), window_(window), wanted_(wanted), lately_(wanted ? 1021 : 0, {0, -1}) {}

void ChangedSlices::touch(const StoredRow& row) {
  const Slice slice{window_ ? partition_of(*window_, layout_.value(row.packed, slot_)) : 0, row.batch};
  Slice& lately = lately_[static_cast<std::size_t>((slice.partition / hour) + slice.batch) % lately_.size()];
  if (std::exchange(lately, slice) != slice) found.add(slice);
}

void ChangedSlices::apply(std::span<const Change> changes) {
  if (!wanted_ && !changes.empty()) found = SliceSet::everything();
  for (const Change& change : changes) {
    if (found.all()) return;
    if (change.op != Change::Op::insert) touch(change.before);
    if (change.op != Change::Op::remove) touch(change.after);
  }
}

}  // namespace elek
