#include "feeds/files/folders/pgp/keyring.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/unicode.h"
#include "feeds/files/folders/location.h"
#include "read/bytes/expansion.h"
#include "read/bytes/pgp_message.h"
#include "read/reader.h"

namespace elek {
namespace {

// Codes of libgpg-error.
constexpr long bad_passphrase = 11;
constexpr long no_agent = 77;
constexpr long no_passphrase = 177;

std::optional<Setting> copy_of(const Setting* setting) {
  return setting != nullptr ? std::optional(*setting) : std::nullopt;
}

File in_memory(std::string_view text) {
  File file = File::in_memory();
  file.write(0, text);
  return file;
}

// The first word of the first such line, which is a key's id.
std::string key_in(const GpgAnswer& answer, std::string_view keyword) {
  const auto lines = answer.all(keyword);
  return lines.empty() || lines[0].empty() ? "" : printable(lines[0][0]);
}

Error damaged_message(const GpgAnswer& answer) {
  return {ErrorKind::input,
          fmt::format("the OpenPGP message is cut short, changed or corrupt{}",
                      answer.complaint.empty() ? "" : " (" + answer.complaint + ')'),
          {},
          "have it sent again"};
}

}  // namespace

std::shared_ptr<Keyring> Keyring::read(const Setting& source, const std::filesystem::path& base) {
  auto keyring = std::make_shared<Keyring>(source, base);
  return keyring->keys_ || keyring->passphrase_ || keyring->signers_ ? keyring : nullptr;
}

Keyring::Keyring(const Setting& source, std::filesystem::path base)
    : base_(std::move(base)),
      keys_(copy_of(source.find("pgp_key"))),
      passphrase_(copy_of(source.find("pgp_passphrase"))),
      signers_(copy_of(source.find("pgp_signer"))) {
  // Left empty, it would turn a check off unseen.
  for (const Setting& entry : source.entries())
    if ((entry.name() == "pgp_key" || entry.name() == "pgp_signer") &&
        (entry.shape() == Setting::Shape::null || entry.items().empty()))
      entry.fail_at_name(entry.name() + " names no key", "give the file of one, or remove it");
}

std::set<std::string> Keyring::import(const Gpg& gpg, const Setting& key, bool is_private) const {
  constexpr long has_a_private_key = 16;
  const std::string name = is_private ? "pgp_key" : "pgp_signer";
  const char* hint = is_private ? "name a file that gpg --export-secret-keys has written"
                                : "name a file that the sender has written with gpg --export";
  GpgAnswer answer;
  try {
    const File file = key.text().contains("-----BEGIN PGP") ? in_memory(key.text())
                                                            : File::open(path_from(base_, key.text()));
    answer = gpg.run({"--import"}, file, [](std::string_view) {});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    key.fail(fmt::format("{}: {}", name, error.what()), hint);
  }
  std::set<std::string> fingerprints;
  for (const std::vector<std::string>& words : answer.all("IMPORT_OK"))
    if (words.size() > 1 &&
        (!is_private || (std::strtol(words[0].c_str(), nullptr, 10) & has_a_private_key) != 0))
      fingerprints.insert(words[1]);
  if (answer.has_failed && answer.has("IMPORT_OK") && fingerprints.empty())
    key.fail("gpg cannot take in the private key", "see that gpg-agent is installed beside it");
  if (fingerprints.empty())
    key.fail(fmt::format("{} has no {} key of OpenPGP", name, is_private ? "private" : "public"), hint);
  return fingerprints;
}

void Keyring::import_keys() {
  const std::scoped_lock lock(importing_);
  if (gpg_) return;
  auto gpg = std::make_unique<Gpg>();
  if (keys_)
    for (const Setting& key : keys_->items()) std::ignore = import(*gpg, key, true);
  if (signers_)
    for (const Setting& key : signers_->items()) signer_fingerprints_.merge(import(*gpg, key, false));
  gpg_ = std::move(gpg);
}

void Keyring::require_decrypted(const GpgAnswer& answer) const {
  if (answer.has_error(no_agent))
    throw Error(ErrorKind::unavailable, "gpg cannot reach its agent", {}, "run again");
  if (!answer.has("BEGIN_DECRYPTION")) {
    if (answer.has("ENC_TO") || !answer.has("PLAINTEXT")) throw damaged_message(answer);
    if (!keys_ && !passphrase_) return;
    throw Error(ErrorKind::input, "the OpenPGP message is not encrypted", {},
                "have it sent encrypted; if it is only to be signed, set pgp_signer alone");
  }
  if (answer.has("DECRYPTION_OKAY") && answer.has("GOODMDC")) return;
  const auto methods = answer.all("DECRYPTION_INFO");  // of the integrity check, the cipher, and AEAD
  if (!methods.empty() && methods[0].size() > 1 && methods[0][0] == "0" &&
      (methods[0].size() < 3 || methods[0][2] == "0"))
    throw Error(ErrorKind::input,
                "the OpenPGP message has no integrity protection, so a change would not show", {},
                "have the sender turn that on; it is also called MDC");
  const bool is_locked = answer.has_error(bad_passphrase) || answer.has_error(no_passphrase);
  if (answer.has("NEED_PASSPHRASE_SYM") && (is_locked || methods.empty()))
    throw Error(ErrorKind::input,
                "the file is encrypted with a passphrase, and pgp_passphrase does not open it", {},
                "set the source's pgp_passphrase to the sender's");
  if (is_locked && passphrase_) passphrase_->fail("pgp_passphrase does not unlock pgp_key", "check the two");
  if (is_locked && keys_)
    keys_->fail("pgp_key is locked with a passphrase", "give it as pgp_passphrase, at best as ${NAME}");
  if (methods.empty() && answer.has("NO_SECKEY"))
    throw Error(
        ErrorKind::input,
        fmt::format("the file is encrypted for the key {}, and pgp_key does not open it",
                    key_in(answer, "NO_SECKEY")),
        {},
        "set the source's pgp_key to that private key, or have the file encrypted for yours and sent again");
  throw damaged_message(answer);
}

void Keyring::require_signed(const GpgAnswer& answer) const {
  if (answer.has("BADSIG"))
    throw Error(ErrorKind::input, "the file's signature is bad, so it was changed after it was signed", {},
                "have it sent again");
  // VALIDSIG also follows one that is sound but out of date.
  for (const char* keyword : {"EXPSIG", "EXPKEYSIG", "REVKEYSIG"})
    if (answer.has(keyword))
      throw Error(ErrorKind::input,
                  fmt::format("the file's signature, or the key {} that made it, has expired or is revoked",
                              key_in(answer, keyword)),
                  {}, "get the sender's current public key for pgp_signer");
  constexpr std::size_t primary_key_at = 9;
  for (const std::vector<std::string>& words : answer.all("VALIDSIG"))
    if (words.size() > primary_key_at && signer_fingerprints_.contains(words[primary_key_at])) return;
  const std::string other = key_in(answer, answer.has("GOODSIG") ? "GOODSIG" : "ERRSIG");
  if (other.empty())
    throw Error(ErrorKind::input, "the file has no signature, and pgp_signer asks for one", {},
                "have it sent signed");
  if (!answer.has("GOODSIG") && !answer.has("NO_PUBKEY"))
    throw Error(ErrorKind::input,
                fmt::format("the file's signature cannot be verified ({})", answer.complaint), {},
                "have it signed again");
  throw Error(ErrorKind::input,
              fmt::format("the file's signature is by the key {}, which is not in pgp_signer", other), {},
              "if the sender has a new key, make sure of that, and add it to pgp_signer");
}

File Keyring::open(File message) {
  import_keys();
  if (message.size() == 0) throw empty_file();
  const File passphrase = in_memory(passphrase_ ? passphrase_->text() : "");
  std::vector<std::string> arguments{"--passphrase-file", passphrase.path_for_others(), "--output", "-",
                                     "--decrypt"};
  if (!signers_) arguments.insert(arguments.begin(), "--skip-verify");

  // Its rows will also pass through others, such as the sorter's.
  File::encrypt_temporaries();
  File content = File::temporary();
  Expansion expansion(message);
  std::uint64_t size = 0;
  const GpgAnswer answer = gpg_->run(arguments, message, [&](std::string_view bytes) {
    expansion.add(bytes.size());
    content.write(std::exchange(size, size + bytes.size()), bytes);
  });
  if (answer.has_failed && !answer.has("BEGIN_DECRYPTION") && !answer.has("PLAINTEXT") &&
      !is_pgp_message(message))
    throw Error(
        ErrorKind::input,
        fmt::format("the file is no OpenPGP message, and the source has {}", keys_      ? "pgp_key"
                                                                             : signers_ ? "pgp_signer"
                                                                                        : "pgp_passphrase"),
        {}, "have it sent as one, or narrow the source's files so that it is left out");
  require_decrypted(answer);
  if (answer.has("DECRYPTION_FAILED") || answer.has("NODATA") || answer.all("PLAINTEXT").size() != 1)
    throw damaged_message(answer);
  if (signers_) require_signed(answer);
  // gpg also fails for a further signature by a key that it lacks.
  if (answer.has_failed && (!answer.has("NO_PUBKEY") || answer.has("ERROR") || answer.has("UNEXPECTED")))
    throw damaged_message(answer);
  content.expansion_allowed = expansion.allowed();
  content.as_sent = std::make_shared<File>(std::move(message));
  return content;
}

}  // namespace elek
