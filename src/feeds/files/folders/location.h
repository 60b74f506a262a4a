#pragma once

#include "base/yaml/setting.h"
#include "feeds/files/folders/folder.h"
#include "feeds/files/folders/remote/sftp_session.h"

namespace elek {

class Keyring;

// The keys of a source that say where its files are, and how to get at them.
struct Location {
  static constexpr std::string_view keys =
      "members headers since password ssh_key ssh_passphrase known_hosts timeout max_size pages "
      "next_page pgp_key pgp_passphrase pgp_signer";
  enum class Kind : std::uint8_t { disk, s3, web, sftp };

  // `source` has the other keys. Throws a usage Error if one of them is wrong, or is not for this kind.
  Location(const Setting& files, const Setting& source, std::filesystem::path base);

  // The files, decrypted, with the members of each archive and the chosen sheets of each workbook in its
  // place. Members that end in `manifest_ending` are not listed.
  [[nodiscard]] std::unique_ptr<Folder> open(const std::string& manifest_ending = "") const;
  // The files whose names are these files' names with text around them. Null if there can be none.
  [[nodiscard]] std::unique_ptr<Folder> open_around(const std::string& before,
                                                    const std::string& after) const;
  // Its namespace and name, as OpenLineage spells them.
  [[nodiscard]] std::pair<std::string, std::string> public_name() const;
  [[nodiscard]] bool dated() const { return (pattern + ' ' + members + ' ' + sheets).contains("{date"); }

  Kind kind = Kind::disk;
  std::string pattern;  // as names have it, so with no secret
  std::string shown;    // for messages
  std::filesystem::path base;
  std::string members;
  std::string sheets;                // if `sheet` is a pattern
  std::shared_ptr<Keyring> keyring;  // null unless the files are OpenPGP
  RemoteLogin login;
  DownloadLimits limits;
  bool reads_all_pages = true;
  std::string next_page;
  std::string url;  // on the web: with its secrets, but not its login
  std::string since;
  std::vector<std::string> headers;

 private:
  [[nodiscard]] std::unique_ptr<Folder> open_as_sent(const std::string& before,
                                                     const std::string& after) const;
};

// Whether a source's `sheet` picks several. No sheet's name has a wildcard.
inline bool is_a_sheet_pattern(std::string_view sheet) {
  return sheet.find_first_of("*?[") != std::string_view::npos || sheet.contains("{date");
}

// Of a key's file. One that starts with ~/ lies in the user's home.
std::filesystem::path path_from(const std::filesystem::path& base, const std::string& written);

}  // namespace elek
