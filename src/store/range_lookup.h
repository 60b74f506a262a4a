#pragma once

#include "store/store.h"

namespace elek {

// Where most stored rows between the first and the last key are sought, as for a snapshot or a re-sent file,
// reading that range costs a fraction of seeking each key. The store must order keys as their bytes do.
class RangeLookup {
 public:
  using Found = std::function<void(std::size_t, const StoredRow&)>;
  struct Ways {
    // Gives up to `limit` of the rows that meet a condition, in any order.
    std::function<void(const std::string& condition, std::size_t limit,
                       const std::function<void(const StoredRow&)>& visit)>
        scan;
    // As TableRows::lookup.
    std::function<void(std::span<const std::string_view> keys, const Found& found)> seek;
    // An index can start at `(a, b) >= (1, 2)`. DuckDB 1.5.1 fails on a pair of such conditions.
    bool compares_rows = false;
  };

  RangeLookup(const Dialect& dialect, const RowLayout& layout, Ways ways)
      : dialect_(dialect), layout_(layout), ways_(std::move(ways)) {}

  void lookup(std::span<const std::string_view> keys, const Found& found);

 private:
  [[nodiscard]] std::string bound(std::string_view comparison, std::string_view key) const;

  const Dialect& dialect_;
  const RowLayout& layout_;
  Ways ways_;
  // Where the range has too many other rows, it is tried ever less often.
  std::size_t pause_ = 1;
  std::size_t lookups_until_trying_ = 1;
};

}  // namespace elek
