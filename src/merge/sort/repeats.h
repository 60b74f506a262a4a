#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/io/spill_buffer.h"

namespace elek {

// Finds which rows repeat an earlier key, by 128-bit hashes and without a sort. Entries are dealt
// into partitions, which spill, and each partition then fits a table in a core's cache.
class RepeatFinder {
 public:
  struct Entry {
    std::uint64_t key_high;
    std::uint64_t key_low;
    std::uint64_t content;
    std::uint64_t label;  // the caller's

    static Entry of(std::string_view key, std::string_view content, std::uint64_t label);
  };
  struct Repeat {
    const Entry& entry;
    const Entry& first;
    bool first_repeat;
  };

  static constexpr std::size_t partitions = 256;

  explicit RepeatFinder(std::size_t memory);

  // In arrival order, from one thread at a time.
  void add(std::span<const Entry> entries);

  // Reports each repeat, the entries of one key in order. Calls for different partitions come at the
  // same time. Entries for which `counts` is false are passed over.
  void find(std::size_t workers, const std::function<bool(std::uint64_t label)>& counts,
            const std::function<void(std::size_t partition, const Repeat&)>& report);

 private:
  static constexpr std::size_t block_entries = 256;
  struct Partition {
    std::vector<std::uint64_t> blocks;  // offsets on the spill buffer
    std::size_t staged = 0;
  };

  Entry* staging(std::size_t partition) { return &staging_[partition * (block_entries + 2)]; }

  SpillBuffer spill_;
  std::unique_ptr<Entry[]> staging_;
  std::array<Partition, partitions> partitions_;
  std::size_t count_ = 0;
};

}  // namespace elek
