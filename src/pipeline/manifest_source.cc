#include "pipeline/manifest_source.h"

#include "base/resources.h"

namespace elek {

ManifestSource::ManifestSource(const Setting& source, const std::filesystem::path& folder) {
  constexpr std::string_view placeholder = "{file}";
  const Setting& setting = source.at("manifest");
  const std::string& text = setting.text();
  const std::size_t at = text.find(placeholder);
  if (at == std::string::npos || text == placeholder)
    setting.expected(R"(a name around {file}, such as "{file}.manifest.json")");
  before_ = text.substr(0, at);
  after_ = text.substr(at + placeholder.size());
  auto pattern = FilePattern::compile(name_for(source.at("files").text()));
  if (!pattern || (before_ + after_).find_first_of("*?[{") != std::string::npos)
    setting.expected("plain text around {file}");
  folder_ = open_folder(std::move(*pattern), folder);
  if (const Setting* counts = source.find("manifest_counts"))
    counts_repeats_ = counts->choice<bool>({{"distinct", false}, {"all", true}});
}

std::vector<SourceFile> ManifestSource::announced() const {
  std::vector<SourceFile> files = folder_->list().files;
  for (SourceFile& file : files)
    file = {file.name.substr(before_.size(), file.name.size() - before_.size() - after_.size()), file.date,
            file.modified};
  return files;
}

Manifest ManifestSource::read(const std::string& file, const TableContract& contract) const {
  const std::string name = name_for(file);
  try {
    const File opened = folder_->open(name);
    if (opened.size() > mebibyte) throw Error(ErrorKind::input, "it is larger than 1 MB");
    std::string text(opened.size(), '\0');
    text.resize(opened.read(0, text));
    return read_manifest(parse_yaml(text, name), contract);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::input, error.what(), {name, error.place().line}, error.hint());
  }
}

}  // namespace elek
