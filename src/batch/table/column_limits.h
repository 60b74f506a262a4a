#pragma once

#include <vector>

#include "results/fates.h"
#include "store/store.h"

namespace elek {

// What a table in this store cannot hold, though the contract allows it. Such a row is quarantined, where
// the store would fail its whole batch.
class ColumnLimits {
 public:
  ColumnLimits() = default;
  ColumnLimits(const TableShape& shape, const RowLayout& layout, const Dialect& dialect);

  [[nodiscard]] bool any() const { return !limited_.empty() || key_bytes_max_ != 0 || !wide_types_.empty(); }
  [[nodiscard]] std::vector<Reason> violations(std::string_view row, std::size_t key_size,
                                               const RowLayout& layout, const Dialect& dialect) const;

 private:
  [[nodiscard]] std::string objection_to_row(std::string_view row, const RowLayout& layout,
                                             const Dialect& dialect) const;

  struct Limited {
    std::size_t slot;
    TableShape::Column declared;
  };
  std::vector<Limited> limited_;
  std::size_t key_bytes_max_ = 0;
  // If whole rows may not fit: the table's types, and each slot's place among them.
  std::vector<Type> wide_types_;
  std::vector<std::size_t> wide_places_;
};

}  // namespace elek
