#include "batch/gate/empty_key_range.h"

#include <algorithm>

namespace elek {

void EmptyKeyRange::lookup(std::span<const std::string_view> keys, const TableReader::Found& found) {
  if (keys.size() > 1 && !covers(keys.back()) && --lookups_until_asking_ == 0) {
    // The first key may be the last of the block before.
    const std::string_view start = keys[from_.empty() ? 0 : 1];
    from_ = start;
    until_ = rows_.empty_until(start);
    lookups_until_asking_ = pause_ = covers(keys.back()) ? 1 : 2 * pause_;
  }
  const auto first = std::ranges::lower_bound(keys, from_);
  const auto last = std::ranges::lower_bound(first, keys.end(), until_);
  if (first == last) return rows_.lookup(keys, found);
  if (first != keys.begin()) rows_.lookup({keys.begin(), first}, found);
  if (last == keys.end()) return;
  const auto skipped = static_cast<std::size_t>(last - keys.begin());
  rows_.lookup(keys.subspan(skipped),
               [&](std::size_t index, const StoredRow& row) { found(skipped + index, row); });
}

void EmptyKeyRange::filled(std::string_view key) {
  if (key >= from_) (from_ = key) += '\0';
}

}  // namespace elek
