#include "feeds/files/manifest_source.h"

#include "base/resources.h"

namespace elek {

ManifestSource::ManifestSource(const Setting& source, const Location& location) {
  constexpr std::string_view placeholder = "{file}";
  const Setting& setting = source.at("manifest");
  const std::string& text = setting.text();
  const std::size_t at = text.find(placeholder);
  if (at == std::string::npos || text == placeholder)
    setting.expected(R"(a name around {file}, such as "{file}.manifest.json")");
  before_ = text.substr(0, at);
  after_ = text.substr(at + placeholder.size());
  if ((before_ + after_).find_first_of("*?[{") == std::string::npos)
    folder_ = location.open_around(before_, after_);
  if (!folder_)
    setting.expected(location.login.user.empty() && location.url.empty() ? "plain text around {file}"
                                                                         : "plain text after {file}");
  files_ = location.open(after_);
  if (const Setting* counts = source.find("manifest_counts"))
    counts_repeats_ = counts->choice<bool>({{"distinct", false}, {"all", true}});
}

std::vector<SourceFile> ManifestSource::announced(const KnownFiles& known) const {
  const auto of_loaded_files = [&] {
    KnownFiles::Stamps stamps;
    for (const auto& [file, stamp] : known.stamps())
      if (stamp == KnownFiles::unchanging) stamps[name_for(file)] = KnownFiles::unchanging;
    return stamps;
  };
  std::vector<SourceFile> files = folder_->list({of_loaded_files, known.wants}).files;
  for (SourceFile& file : files)
    file = {file.name.substr(before_.size(), file.name.size() - before_.size() - after_.size()), file.date,
            file.modified};
  return files;
}

Manifest ManifestSource::read(const std::string& file, const TableContract& contract) const {
  const std::string name = name_for(file);
  try {
    const File opened = open(file);
    if (opened.size() > mebibyte) throw Error(ErrorKind::input, "it is larger than 1 MB");
    return read_manifest(parse_yaml(opened.text(), name), contract);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::input, error.what(), {name, error.place().line}, error.hint());
  }
}

}  // namespace elek
