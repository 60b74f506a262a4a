#include "batch/group/deferred_rows.h"

namespace elek {

class DeferredRows::Opened final : public TableRows {
 public:
  explicit Opened(DeferredRows& rows) : rows_(rows) {}

  void lookup(std::span<const std::string_view> keys, const TableReader::Found& found) override {
    rows_.lookup(keys, found);
  }
  void lookup_starts(std::span<const std::string_view> starts, bool only_last, const Found& found) override {
    rows_.flush();
    rows_.stored_->lookup_starts(starts, only_last, found);
  }
  void append(std::span<const StoredRow> rows) override { rows_.put(rows, false); }
  void replace(std::span<const StoredRow> rows) override { rows_.put(rows, true); }
  void remove(std::span<const std::string_view> keys) override { rows_.remove(keys); }

 private:
  DeferredRows& rows_;
};

std::unique_ptr<TableRows> DeferredRows::open() { return std::make_unique<Opened>(*this); }

DeferredRows::KeyState& DeferredRows::state_of(std::string_view key, bool is_stored) {
  constexpr std::size_t node_bytes = 112;
  const bool is_last = keys_.empty() || keys_.rbegin()->first < key;
  const auto place = is_last ? keys_.end() : keys_.lower_bound(key);
  if (place != keys_.end() && place->first == key) return place->second;
  used_ += node_bytes + key.size();
  return keys_.emplace_hint(place, bytes_.keep(key), KeyState{.is_stored = is_stored})->second;
}

StoredRow DeferredRows::keep(const StoredRow& row) {
  used_ += row.packed.size();
  return {bytes_.keep(row.packed), row.batch, row.line};
}

void DeferredRows::fetch(std::span<const std::string_view> keys, const TableReader::Found& found) {
  flush();
  for (const std::string_view key : keys) state_of(key, false);
  finder_.lookup(keys, [&](std::size_t index, const StoredRow& row) {
    keys_.at(keys[index]) = {.row = keep(row), .is_stored = true};
    found(index, row);
  });
}

void DeferredRows::lookup(std::span<const std::string_view> keys, const TableReader::Found& found) {
  std::vector<std::string_view> unknown;
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const auto known = keys_.find(keys[index]);
    if (known == keys_.end()) {
      unknown.push_back(keys[index]);
      places.push_back(index);
    } else if (known->second.row) {
      found(index, *known->second.row);
    }
  }
  if (!unknown.empty())
    finder_.lookup(unknown, [&](std::size_t index, const StoredRow& row) { found(places[index], row); });
}

void DeferredRows::put(std::span<const StoredRow> rows, bool are_stored) {
  for (const StoredRow& row : rows) {
    KeyState& state = state_of(layout_.prefix(row.packed, layout_.key().size()), are_stored);
    state.row = keep(row);
    state.has_changed = true;
  }
  if (used_ > memory_) flush();
}

void DeferredRows::remove(std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    KeyState& state = state_of(key, true);
    state.row.reset();
    state.has_changed = true;
  }
  if (used_ > memory_) flush();
}

void DeferredRows::flush() {
  std::vector<std::string_view> removed;
  std::vector<StoredRow> replaced;
  std::vector<StoredRow> appended;
  for (const auto& [key, state] : keys_) {
    if (!state.has_changed) continue;
    if (state.row) {
      (state.is_stored ? replaced : appended).push_back(*state.row);
    } else if (state.is_stored) {
      removed.push_back(key);
    }
  }
  if (!removed.empty()) stored_->remove(removed);
  if (!replaced.empty()) stored_->replace(replaced);
  if (!appended.empty()) {
    stored_->append(appended);
    finder_.filled(layout_.prefix(appended.back().packed, layout_.key().size()));
  }
  keys_.clear();
  bytes_.clear();
  used_ = 0;
}

void DeferredRows::stop_deferring() {
  flush();
  memory_ = 0;
}

}  // namespace elek
