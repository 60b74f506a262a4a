#include "feeds/files/folders/named_files.h"

#include <re2/re2.h>
#include <unistd.h>

#include "base/text.h"

namespace elek {

NamedFiles::NamedFiles(const std::vector<std::string>& arguments, const Setting& source) {
  static const RE2 wildcard(R"([*?\[{])", RE2::Latin1);
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    const bool is_path = std::filesystem::exists(argument, ignored);
    const bool needs_a_folder = to_lower(argument).ends_with(".zip") || source.find("members") != nullptr ||
                                source.find("max_size") != nullptr;
    if (argument == "-" || (is_path && !needs_a_folder)) {
      origins_[names_.emplace_back(argument)] = {argument};
      continue;
    }
    // No shell expands a pattern on a server, or one with more files than a command line holds.
    std::string glob = argument;
    if (is_path) RE2::GlobalReplace(&glob, wildcard, R"([\0])");
    const Location location({Setting::Shape::scalar, {without_passwords(argument)}, glob}, source, {});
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
  if (!name.contains("://")) return folder->open(name);
  if (copies_.size() == copies_max && !copies_.contains(name)) copies_.erase(std::prev(copies_.end()));
  if (!copies_.contains(name)) copies_.emplace(name, folder->open(name));
  return copies_.at(name).duplicate();
}

std::string NamedFiles::archive_of(const std::string& name) const {
  const auto& folder = origins_.at(name).folder;
  return folder ? folder->archive_of(name) : "";
}

const std::string& NamedFiles::argument_of(const std::string& name) const {
  return origins_.at(name).argument;
}

}  // namespace elek
