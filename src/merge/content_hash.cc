#include "merge/content_hash.h"

#include <xxhash.h>

#include "base/text.h"

namespace elek {

ContentHash::ContentHash(const RowLayout& layout, std::vector<std::size_t> slots) : slots_(std::move(slots)) {
  for (const std::size_t slot : slots_) {
    const std::string name = to_lower(layout.slots()[slot].column.name);
    seeds_.push_back(XXH3_64bits(name.data(), name.size()));
  }
}

std::uint64_t ContentHash::of_value(std::string_view packed, std::uint64_t seed) {
  return packed[0] != 0 ? XXH3_64bits_withSeed(packed.begin(), packed.size(), seed) : 0;
}

}  // namespace elek
