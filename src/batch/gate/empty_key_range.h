#pragma once

#include <string>

#include "store/store.h"

namespace elek {

// Spares a store the search for keys that lie in a stretch where it is known to have none. So a first load,
// or one whose keys all follow the stored ones, asks once and then only appends.
class EmptyKeyRange {
 public:
  // Nothing else may add rows to the table meanwhile.
  explicit EmptyKeyRange(TableReader& rows) : rows_(rows) {}

  void lookup(std::span<const std::string_view> keys, const TableReader::Found& found);
  // To be told the greatest key of each append.
  void filled(std::string_view key);

 private:
  [[nodiscard]] bool covers(std::string_view key) const { return key >= from_ && key < until_; }

  TableReader& rows_;
  std::string from_;
  std::string until_;
  // Where new keys mingle with stored ones, asking is of no use, and is done ever less often.
  std::size_t pause_ = 1;
  std::size_t lookups_until_asking_ = 1;
};

}  // namespace elek
