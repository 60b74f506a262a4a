#pragma once

#include "types/row_layout.h"

namespace elek {

// Hashes the rows of a table without a key. Stores keep the result, so it must never change.
class ContentHash {
 public:
  ContentHash(const RowLayout& layout, std::vector<std::size_t> slots);

  // `pack` returns the packed value of a slot. A sum does not depend on the order of the columns, nor on ones
  // that are null. Rows that collide are merely ranked together, and still compared in full.
  [[nodiscard]] std::int64_t of(const auto& pack) const {
    std::uint64_t sum = 0;
    for (std::size_t index = 0; index < slots_.size(); ++index)
      sum += is_json_[index] ? of_json(pack(slots_[index]), seeds_[index])
                             : of_value(pack(slots_[index]), seeds_[index]);
    return static_cast<std::int64_t>(sum);
  }

 private:
  static std::uint64_t of_value(std::string_view packed, std::uint64_t seed);
  // Null members do not count, as some stored rows lack theirs.
  static std::uint64_t of_json(std::string_view packed, std::uint64_t seed);

  std::vector<std::size_t> slots_;
  std::vector<std::uint64_t> seeds_;
  std::vector<char> is_json_;
};

}  // namespace elek
