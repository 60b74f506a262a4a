// AES-256-CTR, which keeps a temporary file from those who read the disk. Any stretch can be read by itself.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace elek {

// For one file.
std::string new_disk_key();
// Encrypts, or decrypts, the bytes that lie at this offset of that file.
void apply_disk_cipher(std::string_view key, std::uint64_t offset, std::span<char> bytes);

}  // namespace elek
