// Gathers things of any kind by key, in bounded memory.
#pragma once

#include <functional>
#include <span>

#include "base/interrupt.h"
#include "merge/sort/row_sorter.h"

namespace elek {

// `Label` says what an item is. It must be trivially copyable.
template <typename Label>
class KeyGroups {
 public:
  struct Item {
    Label label;
    std::string_view row;  // the key, and the content after it
  };
  struct Group {
    std::string_view key;
    std::span<const Item> items;  // in the order in which they were added
  };

  explicit KeyGroups(std::size_t memory) : sorter_(memory, 1) {}

  void add(const Label& label, std::string_view key, std::string_view content = {}) {
    RowSorter::Writer& writer = sorter_.writer(0);
    const std::size_t size = key.size() + content.size() + sizeof label;
    store(std::ranges::copy(content, std::ranges::copy(key, writer.room(size)).out).out, label);
    writer.add({.row_size = static_cast<std::uint32_t>(size),
                .key_size = static_cast<std::uint32_t>(key.size()),
                .line = count_++});
  }
  [[nodiscard]] bool empty() const { return count_ == 0; }

  // Hands out the groups in the order of their keys, a block at a time.
  void read(std::size_t block_bytes, const std::function<void(std::span<const Group>)>& visit) {
    RowSorter::Reader reader = sorter_.read(block_bytes);
    Buffer pending;
    std::string last_key;
    for (Buffer block; reader.read(block);) {
      for_each_record(block.view(), [&](const Record& record) {
        if (record.key() != last_key && pending.size() > std::max<std::size_t>(block_bytes, 1U << 17U))
          hand_out(pending, visit);
        last_key = record.key();
        pending.append(record.bytes());
      });
    }
    if (pending.size() != 0) hand_out(pending, visit);
  }

 private:
  void hand_out(Buffer& records, const std::function<void(std::span<const Group>)>& visit) {
    stop_if_interrupted();
    items_.clear();
    groups_.clear();
    for_each_record(records.view(), [&](const Record& record) {
      const std::string_view row = record.row().substr(0, record.row().size() - sizeof(Label));
      items_.push_back({load<Label>(row.end()), row});
    });
    const Item* next = items_.data();
    for_each_record(records.view(), [&](const Record& record) {
      if (groups_.empty() || groups_.back().key != record.key())
        groups_.push_back({record.key(), {next, next}});
      groups_.back().items = {groups_.back().items.data(), ++next};
    });
    visit(groups_);
    records.clear();
  }

  RowSorter sorter_;
  std::int64_t count_ = 0;
  std::vector<Item> items_;
  std::vector<Group> groups_;
};

}  // namespace elek
