// OpenSSL's primitives, for personal data. Stores keep what these give, so none may ever change.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_mac_ctx_st;

namespace elek {

// HMAC-SHA256. One thread at a time.
class KeyedHash {
 public:
  using Hex = std::array<char, 64>;

  explicit KeyedHash(std::string_view key);
  // It lives until the next call.
  std::string_view hex_of(std::string_view text);

 private:
  std::unique_ptr<evp_mac_ctx_st, void (*)(evp_mac_ctx_st*)> state_;
  Hex hex_{};
};

// AES-256-SIV (RFC 5297). It needs no nonce, and equal bytes stay equal, so the ledger can still match
// records.
class Sealer {
 public:
  // Each key is derived from the secret by HKDF-SHA256.
  explicit Sealer(std::string_view secret);

  [[nodiscard]] std::string seal(std::string_view plain) const;
  // Nothing if it was sealed with another secret, or has been changed.
  [[nodiscard]] std::optional<std::string> open(std::string_view sealed) const;
  // Tells secrets apart, and gives no key away.
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

 private:
  std::string key_;
  std::string fingerprint_;
};

std::string random_hex(std::size_t bytes);
// Of a host key's bytes, as ssh-keygen -l prints it.
std::string ssh_fingerprint(std::string_view key);

}  // namespace elek
