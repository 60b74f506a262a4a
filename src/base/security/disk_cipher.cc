#include "base/security/disk_cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/resources.h"

namespace elek {

std::string new_disk_key() {
  std::array<unsigned char, 32> key{};
  invariant(RAND_bytes(key.data(), key.size()) == 1, "OpenSSL has random bytes");
  return {key.begin(), key.end()};
}

void apply_disk_cipher(std::string_view key, std::uint64_t offset, std::span<char> bytes) {
  constexpr std::size_t block_size = 16;
  static const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(nullptr, "AES-256-CTR", nullptr);
  std::array<unsigned char, block_size> counter{};
  for (std::size_t index = 0; index < sizeof offset; ++index)
    counter[block_size - 1 - index] = static_cast<unsigned char>((offset / block_size) >> (8 * index));
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> state(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  invariant(
      state && EVP_EncryptInit_ex2(state.get(), cipher, reinterpret_cast<const unsigned char*>(key.begin()),
                                   counter.data(), nullptr) == 1,
      "OpenSSL has AES-CTR");
  const auto apply = [&](std::span<char> piece) {
    auto* start = reinterpret_cast<unsigned char*>(piece.data());
    int size = static_cast<int>(piece.size());
    invariant(EVP_EncryptUpdate(state.get(), start, &size, start, size) == 1, "AES-CTR takes any length");
  };
  std::array<char, block_size> before{};
  apply(std::span(before).first(offset % block_size));
  for (std::size_t done = 0; done < bytes.size(); done += mebibyte)
    apply(bytes.subspan(done, std::min(mebibyte, bytes.size() - done)));
}

}  // namespace elek
