// XXH3, compiled into its callers' loops.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace elek {

// One link of a chain: the result depends on the bytes, on all that came `before`, and on their order.
inline std::uint64_t quick_hash(std::string_view bytes, std::uint64_t before) {
  const std::uint64_t mixed = (before ^ (before >> 32U)) * 0x9e37'79b9'7f4a'7c15;
  return mixed + XXH3_64bits(bytes.begin(), bytes.size());
}

inline unsigned __int128 quick_hash_128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.begin(), bytes.size());
  return (static_cast<unsigned __int128>(hash.high64) << 64U) | hash.low64;
}

}  // namespace elek
