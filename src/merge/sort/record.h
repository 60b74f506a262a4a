#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"

namespace elek {

// A packed row on its way through a sorter. Records sort by key, then line.
struct Record {
  struct Header {
    std::uint32_t row_size = 0;
    std::uint32_t key_size = 0;
    std::int64_t line = 0;
    std::uint64_t raw_offset = 0;  // of its original bytes, on the batch's spill buffer
    std::uint32_t raw_size = 0;
    bool repaired = false;
    bool key_only = false;      // a rejected row, whose key must not count as absent
    bool removal = false;       // a tombstone; with `key_only`, a record under `unnest` whose list is empty
    bool alone : 1 = false;     // no other line of its batch has its key
    bool followed : 1 = false;  // a later one has, which may be good
  };

  Header header;
  const char* row_start = nullptr;

  static Record at(const char* bytes) { return {load<Header>(bytes), bytes + sizeof(Header)}; }

  [[nodiscard]] std::string_view row() const { return {row_start, header.row_size}; }
  [[nodiscard]] std::string_view key() const { return {row_start, header.key_size}; }
  [[nodiscard]] std::size_t size() const { return sizeof(Header) + header.row_size; }
  // Header and row together. Only for a record that came from `at`.
  [[nodiscard]] std::string_view bytes() const { return {row_start - sizeof(Header), size()}; }
};

// Calls `visit` for each record in a block of them.
void for_each_record(std::string_view block, const auto& visit) {
  for (const char* next = block.begin(); next != block.end();) {
    const Record record = Record::at(next);
    next += record.size();
    visit(record);
  }
}

}  // namespace elek
