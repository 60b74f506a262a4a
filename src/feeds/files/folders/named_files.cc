#include "feeds/files/folders/named_files.h"

#include <re2/re2.h>
#include <unistd.h>

#include "base/text.h"

namespace elek {

NamedFiles::NamedFiles(const std::vector<std::string>& arguments, const Setting& source) {
  static const RE2 wildcard(R"([*?\[{])", RE2::Latin1);
  const auto has_any = [&](std::string_view keys) {
    return std::ranges::any_of(split(keys, ' '),
                               [&](std::string_view key) { return source.find(key) != nullptr; });
  };
  has_sheets_ = has_any("sheet") && is_a_sheet_pattern(source.at("sheet").text());
  const bool needs_unpacking = has_sheets_ || has_any("pgp_key pgp_passphrase pgp_signer");
  const bool needs_a_folder = needs_unpacking || has_any("members max_size next_page");
  std::shared_ptr<Keyring> keyring;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    const bool is_path = std::filesystem::exists(argument, ignored);
    if (argument == "-" && needs_unpacking)
      throw Error(ErrorKind::usage, "standard input is not decrypted or split into sheets", {},
                  "save it to a file, and name that");
    if (argument == "-" || (is_path && !needs_a_folder && !to_lower(argument).ends_with(".zip"))) {
      origins_[names_.emplace_back(argument)] = {argument};
      continue;
    }
    // No shell expands a pattern on a server, or one with more files than a command line holds.
    std::string glob = argument;
    if (is_path) RE2::GlobalReplace(&glob, wildcard, R"([\0])");
    Location location({Setting::Shape::scalar, {without_passwords(argument)}, glob}, source, {});
    if (!keyring) keyring = location.keyring;  // one agent serves all
    location.keyring = keyring;
    const std::shared_ptr<const Folder> folder = location.open();
    Folder::Listing listing = folder->list({});
    if (!listing.broken_links.empty())
      throw Error(ErrorKind::usage, "this is a link that points nowhere", {listing.broken_links[0]},
                  "restore what it points to, or remove it");
    if (listing.files.empty())
      throw Error(ErrorKind::usage,
                  listing.archives.empty() ? "there is no such file" : listing.warnings.back(),
                  {is_path ? argument : location.shown}, "check the path or pattern");
    for (SourceFile& file : listing.files)
      origins_[names_.emplace_back(std::move(file.name))] = {argument, folder};
  }
}

File NamedFiles::open(const std::string& name) const {
  constexpr std::size_t copies_max = 64;
  const auto& folder = origins_.at(name).folder;
  if (!folder) return name == "-" ? File::copy_of_stream(STDIN_FILENO) : File::open(name);
  if (copies_.contains(name)) return copies_.at(name).duplicate();
  File file = folder->open(name);
  if (!name.contains("://") && !file.as_sent && !file.part) return file;
  if (copies_.size() == copies_max) copies_.erase(std::prev(copies_.end()));
  return copies_.emplace(name, std::move(file)).first->second.duplicate();
}

std::string NamedFiles::archive_of(const std::string& name) const {
  const auto& folder = origins_.at(name).folder;
  return folder ? folder->archive_of(without_sheet(name)) : "";
}

std::string NamedFiles::without_sheet(const std::string& name) const {
  return has_sheets_ && open(name).part ? name.substr(0, name.rfind('/')) : name;
}

const std::string& NamedFiles::argument_of(const std::string& name) const {
  return origins_.at(name).argument;
}

}  // namespace elek
