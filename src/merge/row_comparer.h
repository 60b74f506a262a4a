#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "merge/column_history.h"
#include "results/fates.h"
#include "types/row_layout.h"

namespace elek {

// Compares two packed rows that have one key.
class RowComparer {
 public:
  // `columns` are the contract's. With none, all have always been there.
  RowComparer(const RowLayout& layout, std::span<const ColumnHistory> columns);

  struct Pair {
    std::string_view incoming;  // both without their key
    std::string_view stored;
    std::int64_t
        stored_generation;  // a null in a column that was not loaded then is unknown, and equals anything
    bool lacks_null_members = false;  // the stored row was loaded without them
  };

  [[nodiscard]] bool has_equal_content(const Pair& rows) const;
  // Whether they differ in no column but the ignored ones, where a null is a value like any other.
  [[nodiscard]] bool has_same_values(const Pair& rows) const;
  // One reason for each column that differs.
  [[nodiscard]] std::vector<Reason> differences(const Pair& rows) const;

 private:
  struct Slot {
    const Column* column;
    Storage storage;
    std::optional<ColumnHistory> history;  // nothing if it is ignored

    [[nodiscard]] bool is_compared(Value stored, std::int64_t generation) const {
      return history && (!stored.is_null() || history->was_loaded_in(generation));
    }
  };

  void walk(const Pair& rows, const auto& on_difference) const;

  std::vector<Slot> slots_;
};

}  // namespace elek
