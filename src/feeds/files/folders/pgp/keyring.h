#pragma once

#include <mutex>
#include <set>

#include "base/yaml/setting.h"
#include "feeds/files/folders/pgp/gpg.h"

namespace elek {

// A source's OpenPGP keys. They are read, and gpg is started, when the first file needs them.
class Keyring {
 public:
  // Null if the source has none of pgp_key, pgp_passphrase and pgp_signer.
  static std::shared_ptr<Keyring> read(const Setting& source, const std::filesystem::path& base);
  Keyring(const Setting& source, std::filesystem::path base);

  // The content, once all of it has passed the integrity check and the signature. A fault of the message is
  // an Error of kind `input`, and one of the keys a usage Error.
  File open(File message);

 private:
  void import_keys();
  // Returns their fingerprints.
  [[nodiscard]] std::set<std::string> import(const Gpg& gpg, const Setting& key, bool is_private) const;
  void require_decrypted(const GpgAnswer& answer) const;
  void require_signed(const GpgAnswer& answer) const;

  std::filesystem::path base_;
  std::optional<Setting> keys_;
  std::optional<Setting> passphrase_;
  std::optional<Setting> signers_;
  std::mutex importing_;
  std::unique_ptr<Gpg> gpg_;
  std::set<std::string> signer_fingerprints_;
};

}  // namespace elek
