#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "merge/classify.h"
#include "schema/row_layout.h"

namespace elek {

// Compares two packed rows that have one key.
class RowComparer {
 public:
  // `generations` has, for each column of the contract, the table's generation in which it was added.
  RowComparer(const RowLayout& layout, std::span<const std::int64_t> generations,
              std::optional<std::size_t> version);

  struct Pair {
    std::string_view incoming;  // both without their key
    std::string_view stored;
    std::int64_t stored_generation;  // columns added later are not compared
  };

  // Leaves `arrival` and `supersedes` to the caller.
  [[nodiscard]] Comparison compare(const Pair& rows) const;
  // One reason for each column that differs.
  [[nodiscard]] std::vector<Reason> differences(const Pair& rows) const;

 private:
  struct Slot {
    const Column* column;
    Storage storage;
    std::int64_t compared_from;  // a generation
    bool is_version;
  };

  void walk(const Pair& rows, const auto& on_difference) const;

  std::vector<Slot> slots_;
};

}  // namespace elek
