#include "base/hash.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <xxhash.h>
#include <array>
#include <memory>
#include <vector>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/resources.h"

namespace elek {

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string sha256(const File& file) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  invariant(state && EVP_DigestInit_ex(state.get(), EVP_sha256(), nullptr) == 1, "OpenSSL has SHA-256");
  std::vector<char> block(256 * kibibyte);
  for (std::uint64_t offset = 0, count = 1; count != 0; offset += count) {
    stop_if_interrupted();
    count = file.read(offset, block);
    EVP_DigestUpdate(state.get(), block.data(), count);
  }
  std::array<unsigned char, 32> hash{};
  EVP_DigestFinal_ex(state.get(), hash.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace elek
