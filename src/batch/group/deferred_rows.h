#pragma once

#include <map>

#include "base/buffer.h"
#include "batch/gate/empty_key_range.h"

namespace elek {

// Stands before a table's rows, and keeps what is written in memory, so that many small merges cost the store
// one lookup and one write. The store sees only the last state of each key.
class DeferredRows {
 public:
  DeferredRows(std::unique_ptr<TableRows> stored, const RowLayout& layout, std::size_t memory)
      : stored_(std::move(stored)), layout_(layout), memory_(memory) {}

  // The result must not outlive this.
  std::unique_ptr<TableRows> open();
  // Looks keys up ahead of their use. `found` is that of TableRows::lookup.
  void fetch(std::span<const std::string_view> keys, const TableReader::Found& found);
  // Writes the changes, and forgets all that it has fetched.
  void flush();
  // From now on each change is written at once.
  void stop_deferring();

 private:
  class Opened;
  struct KeyState {
    std::optional<StoredRow> row;
    bool is_stored = false;
    bool has_changed = false;
  };

  KeyState& state_of(std::string_view key, bool is_stored);
  void put(std::span<const StoredRow> rows, bool are_stored);
  void remove(std::span<const std::string_view> keys);
  void lookup(std::span<const std::string_view> keys, const TableReader::Found& found);
  StoredRow keep(const StoredRow& row);

  std::unique_ptr<TableRows> stored_;
  EmptyKeyRange finder_{*stored_};
  const RowLayout& layout_;
  std::size_t memory_;
  std::size_t used_ = 0;
  Arena bytes_;
  std::map<std::string_view, KeyState> keys_;
};

}  // namespace elek
