#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "merge/sort/row_sorter.h"
#include "store/store.h"

namespace elek {

// Finds the stored rows that a batch is the truth about and no longer has. Their keys are sorted
// here, not by the store, whose order for text may be another.
class MissingKeys {
 public:
  using Remove = std::function<void(std::span<const std::string_view> keys)>;

  // `rows` is a table and the condition that picks them: `"orders" WHERE ...`.
  MissingKeys(TablePort& transaction, const std::string& rows, const RowLayout& layout,
              const Resources& resources, std::size_t block_bytes, Remove remove);

  // The batch has this key. Keys must not fall.
  void present(std::string_view key);
  void finish();

  [[nodiscard]] std::int64_t stored() const { return stored_; }

 private:
  // The next stored key, or nothing after the last.
  std::optional<std::string_view> peek();
  void flush();

  RowSorter sorter_;
  std::optional<RowSorter::Reader> reader_;
  Remove remove_;
  Buffer block_;
  std::size_t next_ = 0;
  std::vector<std::string_view> absent_;  // in `block_`
  std::int64_t stored_ = 0;
};

}  // namespace elek
