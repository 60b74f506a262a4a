#pragma once

#include <cstdint>
#include <string_view>

namespace elek {

// Stores keep these, so the function must never change.
std::uint64_t hash_of(std::string_view bytes);

}  // namespace elek
