// A table's `protect`.
#pragma once

#include "base/security/crypto.h"
#include "spec/shaping.h"

namespace elek {

class Protection {
 public:
  Protection() = default;
  Protection(const Setting& setting, const TableContract& contract, const Shaping& shaping,
             std::span<const std::vector<std::string>> labels);

  explicit operator bool() const { return sealer_.has_value(); }
  // Columns are those of the contract as it is written.
  [[nodiscard]] bool hashes(std::size_t column) const { return std::ranges::contains(hashed, column); }
  [[nodiscard]] bool drops(std::size_t column) const { return std::ranges::contains(dropped, column); }
  [[nodiscard]] bool covers(std::size_t column) const { return hashes(column) || drops(column); }
  // A column of the table, as one of the contract.
  [[nodiscard]] std::size_t in_contract(std::size_t stored) const;
  // The contract of what is stored.
  [[nodiscard]] TableContract stored_contract(TableContract contract) const;

  // These leave the bytes alone if nothing is protected. `open` throws a usage Error if the secret is
  // another.
  [[nodiscard]] std::string seal(std::string_view plain) const {
    return sealer_ ? sealer_->seal(plain) : std::string(plain);
  }
  [[nodiscard]] std::string open(std::string_view sealed) const;
  [[nodiscard]] std::string fingerprint() const { return sealer_ ? sealer_->fingerprint() : ""; }
  [[nodiscard]] KeyedHash hasher() const { return KeyedHash(secret_); }

  std::vector<std::size_t> hashed;
  std::vector<std::size_t> dropped;  // rising

 private:
  void refuse_leaks(const TableContract& contract, const Shaping& shaping,
                    std::span<const std::size_t> revealed) const;

  std::string secret_;
  std::optional<Sealer> sealer_;
};

}  // namespace elek
