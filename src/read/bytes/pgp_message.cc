#include "read/bytes/pgp_message.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"

namespace elek {

bool is_pgp_message(const File& file) {
  // The first packet's tag and length, in the old form or the new, and what must follow them (RFC 9580).
  static const RE2 message(
      R"((?s)(\xef\xbb\xbf)?\s*-----BEGIN PGP (SIGNED )?MESSAGE)"
      R"(|(\x84.|\x85..|\xc1[\x00-\xbf]|\xc1[\xc0-\xdf].)[\x03\x06])"  // for a key
      R"(|[\x8c\xc3][\x04-\x7f][\x04-\x06])"                           // for a passphrase
      R"(|[\x90\xc4]\x0d\x03|\xa3[\x01-\x03]|[\xa8\xca]\x03PGP)",      // signed, packed or marked
      RE2::Latin1);
  std::array<char, 64> bytes{};
  absl::string_view start(bytes.data(), file.read(0, bytes));
  return RE2::Consume(&start, message);
}

void refuse_pgp_message(const File& file) {
  if (!is_pgp_message(file)) return;
  if (file.as_sent)
    throw Error(ErrorKind::input, "the file has one OpenPGP message inside another", {},
                "have it signed and encrypted in one step");
  throw Error(
      ErrorKind::input, "the file is encrypted or signed with OpenPGP", {},
      "set the source's pgp_key to the file of your private key, and pgp_signer to that of the sender's "
      "public key if it signs");
}

std::string_view without_pgp_ending(std::string_view name) {
  const std::string ending = to_lower(name.substr(std::min(name.rfind('.'), name.size())));
  return name.substr(0, name.size() - (ending == ".pgp" || ending == ".gpg" || ending == ".asc" ? 4 : 0));
}

}  // namespace elek
