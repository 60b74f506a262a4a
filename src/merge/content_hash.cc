#include "merge/content_hash.h"

#include <xxhash.h>

#include "base/text.h"
#include "types/spelling/canonical_json.h"

namespace elek {

ContentHash::ContentHash(const RowLayout& layout, std::vector<std::size_t> slots) : slots_(std::move(slots)) {
  for (const std::size_t slot : slots_) {
    const std::string name = to_lower(layout.slots()[slot].column.name);
    seeds_.push_back(XXH3_64bits(name.data(), name.size()));
    is_json_.push_back(layout.slots()[slot].column.type.kind == Kind::json ? 1 : 0);
  }
}

std::uint64_t ContentHash::of_json(std::string_view packed, std::uint64_t seed) {
  if (!packed.contains(":null")) return of_value(packed, seed);
  return of_value('\1' + canonical_json(packed.substr(1, packed.size() - 2), NullMembers::left_out) + '\0',
                  seed);
}

std::uint64_t ContentHash::of_value(std::string_view packed, std::uint64_t seed) {
  return packed[0] != 0 ? XXH3_64bits_withSeed(packed.begin(), packed.size(), seed) : 0;
}

}  // namespace elek
