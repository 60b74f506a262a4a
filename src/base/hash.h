#pragma once

#include <cstdint>
#include <string_view>
#include "base/io/file.h"

namespace elek {

// Stores keep these, so the function must never change.
std::uint64_t hash_of(std::string_view bytes);

// In hex, as sha256sum prints it.
std::string sha256(const File& file);

}  // namespace elek
