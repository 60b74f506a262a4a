#include "merge/sort/repeats.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "base/buffer.h"
#include "base/parallel.h"
#include "base/quick_hash.h"

namespace elek {
namespace {

using Entry = RepeatFinder::Entry;

// The first entry of each key. It grows with the keys, not the entries, which may all be one key.
class FirstEntries {
 public:
  explicit FirstEntries(std::size_t expected)
      : slots_(std::bit_ceil(4 * std::clamp<std::size_t>(expected, 4, 32'768))) {
    firsts_.reserve(slots_.size() / 2);
  }

  // Null if the entry is the first of its key.
  const Entry* add(const Entry& entry, bool& first_repeat) {
    std::uint32_t& slot = slot_for(entry);
    if (slot != 0) {
      first_repeat = (slot & repeated) == 0;
      slot |= repeated;
      return &firsts_[index_in(slot)];
    }
    firsts_.push_back(entry);
    slot = static_cast<std::uint32_t>(firsts_.size());
    if (2 * firsts_.size() >= slots_.size()) grow();
    return nullptr;
  }

 private:
  // A slot holds one more than an index into `firsts_`, and this flag.
  static constexpr std::uint32_t repeated = 1U << 31U;
  static std::size_t index_in(std::uint32_t slot) { return (slot & ~repeated) - 1; }

  std::uint32_t& slot_for(const Entry& entry) {
    for (std::size_t index = entry.key_low;; ++index) {
      std::uint32_t& slot = slots_[index & (slots_.size() - 1)];
      if (slot == 0) return slot;
      const Entry& first = firsts_[index_in(slot)];
      if (first.key_low == entry.key_low && first.key_high == entry.key_high) return slot;
    }
  }

  void grow() {
    const std::vector<std::uint32_t> old =
        std::exchange(slots_, std::vector<std::uint32_t>(2 * slots_.size()));
    for (const std::uint32_t slot : old)
      if (slot != 0) slot_for(firsts_[index_in(slot)]) = slot;
  }

  std::vector<std::uint32_t> slots_;
  std::vector<Entry> firsts_;
};

}  // namespace

Entry Entry::of(std::string_view key, std::string_view content, std::uint64_t label) {
  const auto hash = quick_hash_128(key);
  return {static_cast<std::uint64_t>(hash >> 64U), static_cast<std::uint64_t>(hash), quick_hash(content, 0),
          label};
}

// The gap between staging blocks keeps them from sharing one set of the cache.
RepeatFinder::RepeatFinder(std::size_t memory)
    : spill_(memory), staging_(std::make_unique_for_overwrite<Entry[]>(partitions * (block_entries + 2))) {}

void RepeatFinder::add(std::span<const Entry> entries) {
  count_ += entries.size();
  for (const Entry& entry : entries) {
    const std::size_t index = entry.key_high % partitions;
    Partition& partition = partitions_[index];
    staging(index)[partition.staged++] = entry;
    if (partition.staged < block_entries) continue;
    partition.blocks.push_back(
        spill_.append({reinterpret_cast<const char*>(staging(index)), block_entries * sizeof(Entry)}).offset);
    partition.staged = 0;
  }
}

void RepeatFinder::find(std::size_t workers, const std::function<bool(std::uint64_t)>& counts,
                        const std::function<void(std::size_t, const Repeat&)>& report) {
  parallel_for(count_ > partitions * block_entries ? workers : 1, partitions, [&](std::size_t index) {
    const Partition& partition = partitions_[index];
    FirstEntries firsts((partition.blocks.size() * block_entries) + partition.staged);
    const auto visit = [&](const Entry& entry) {
      if (counts && !counts(entry.label)) return;
      bool first_repeat = false;
      if (const Entry* first = firsts.add(entry, first_repeat)) report(index, {entry, *first, first_repeat});
    };
    std::string spare;
    for (const std::uint64_t offset : partition.blocks) {
      const std::string_view block = spill_.view({offset, block_entries * sizeof(Entry)}, spare);
      for (std::size_t at = 0; at < block.size(); at += sizeof(Entry)) visit(load<Entry>(&block[at]));
    }
    std::for_each_n(staging(index), partition.staged, visit);
  });
}

}  // namespace elek
