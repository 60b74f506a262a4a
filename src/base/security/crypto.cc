#include "base/security/crypto.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include <vector>

#include "base/error.h"

namespace elek {
namespace {

constexpr std::string_view sealed_start = "elek-sealed-1:";
constexpr int tag_size = 16;

const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.begin());
}
unsigned char* octets_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string derive_key(std::string secret, std::string purpose, std::size_t size) {
  static EVP_KDF* const hkdf = EVP_KDF_fetch(nullptr, "HKDF", nullptr);
  const std::unique_ptr<EVP_KDF_CTX, decltype(&EVP_KDF_CTX_free)> state(EVP_KDF_CTX_new(hkdf),
                                                                        EVP_KDF_CTX_free);
  std::string digest = "SHA256";
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, secret.data(), secret.size()),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, purpose.data(), purpose.size()),
      OSSL_PARAM_construct_end()};
  std::string key(size, '\0');
  invariant(state && EVP_KDF_derive(state.get(), octets_of(key), size, parameters.data()) == 1,
            "OpenSSL has HKDF");
  return key;
}

using Cipher = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

Cipher start_cipher(std::string_view key, bool seals) {
  static const EVP_CIPHER* const siv = EVP_CIPHER_fetch(nullptr, "AES-256-SIV", nullptr);
  Cipher state(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  invariant(state && EVP_CipherInit_ex2(state.get(), siv, octets(key), nullptr, seals ? 1 : 0, nullptr) == 1,
            "OpenSSL has AES-SIV");
  return state;
}

bool run_cipher(const Cipher& state, std::string_view in, unsigned char* out) {
  int size = 0;
  return EVP_CipherUpdate(state.get(), out, &size, octets(in), static_cast<int>(in.size())) == 1 &&
         EVP_CipherFinal_ex(state.get(), out + size, &size) == 1;
}

}  // namespace

KeyedHash::KeyedHash(std::string_view key) : state_(nullptr, EVP_MAC_CTX_free) {
  static EVP_MAC* const hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  state_.reset(EVP_MAC_CTX_new(hmac));
  std::string digest = "SHA256";
  const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                              OSSL_PARAM_construct_end()};
  invariant(state_ && EVP_MAC_init(state_.get(), octets(key), key.size(), parameters.data()) == 1,
            "OpenSSL has HMAC");
}

std::string_view KeyedHash::hex_of(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<unsigned char, 32> hash{};
  std::size_t size = 0;
  if (EVP_MAC_init(state_.get(), nullptr, 0, nullptr) != 1 ||
      EVP_MAC_update(state_.get(), octets(text), text.size()) != 1 ||
      EVP_MAC_final(state_.get(), hash.data(), &size, hash.size()) != 1)
    throw std::bad_alloc();
  for (std::size_t index = 0; index < hash.size(); ++index) {
    hex_[2 * index] = digits[hash[index] / 16];
    hex_[(2 * index) + 1] = digits[hash[index] % 16];
  }
  return {hex_.data(), hex_.size()};
}

Sealer::Sealer(std::string_view secret)
    : key_(derive_key(std::string(secret), "elek seal", 64)),
      fingerprint_(KeyedHash(derive_key(std::string(secret), "elek fingerprint", 32)).hex_of("")) {}

std::string Sealer::seal(std::string_view plain) const {
  if (plain.empty()) return {};
  std::string sealed(sealed_start);
  sealed.resize(sealed.size() + tag_size + plain.size());
  unsigned char* tag = octets_of(sealed) + sealed_start.size();
  const Cipher state = start_cipher(key_, true);
  if (!run_cipher(state, plain, tag + tag_size) ||
      EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_AEAD_GET_TAG, tag_size, tag) != 1)
    throw std::bad_alloc();
  return sealed;
}

std::optional<std::string> Sealer::open(std::string_view sealed) const {
  if (sealed.empty()) return "";
  if (!sealed.starts_with(sealed_start) || sealed.size() <= sealed_start.size() + tag_size)
    return std::nullopt;
  std::string tag(sealed.substr(sealed_start.size(), tag_size));
  sealed.remove_prefix(sealed_start.size() + tag_size);
  std::string plain(sealed.size(), '\0');
  const Cipher state = start_cipher(key_, false);
  if (EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_AEAD_SET_TAG, tag_size, tag.data()) != 1 ||
      !run_cipher(state, sealed, octets_of(plain)))
    return std::nullopt;
  return plain;
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  invariant(RAND_bytes(random.data(), static_cast<int>(bytes)) == 1, "the system has random numbers");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

std::string ssh_fingerprint(std::string_view key) {
  std::array<unsigned char, 32> hash{};
  EVP_Digest(octets(key), key.size(), hash.data(), nullptr, EVP_sha256(), nullptr);
  std::string base64(45, '\0');
  EVP_EncodeBlock(octets_of(base64), hash.data(), hash.size());
  return "SHA256:" + base64.substr(0, base64.find('='));
}

}  // namespace elek
