#include "feeds/files/folders/remote/kept_files.h"

#include <fmt/format.h>

#include <fstream>

#include "base/hash.h"
#include "base/io/output_file.h"
#include "base/resources.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

// It is written after the content, and removed before it.
constexpr const char* label_ending = ".label";

std::optional<SourceFile> read_label(const fs::path& path) {
  SourceFile file{.writing = SourceFile::Writing::is_over};
  std::ifstream label(path);
  label >> file.modified >> file.stamp >> std::ws;
  return std::getline(label, file.name, '\0') ? std::optional(file) : std::nullopt;
}

}  // namespace

fs::path KeptFiles::path_of(const std::string& name) const {
  return folder_ / fmt::format("{:016x}", hash_of(name));
}

void KeptFiles::keep(const SourceFile& file, const File& content) const {
  std::error_code ignored;
  if (fs::create_directory(folder_, ignored)) keep_from_others(folder_);
  OutputFile copy(path_of(file.name), true);
  std::string block(mebibyte, '\0');
  while (const std::size_t count = content.read(copy.size(), block)) copy.write({block.data(), count});
  copy.finish();
  write_file(path_of(file.name) += label_ending,
             fmt::format("{} {} {}", file.modified, file.stamp, file.name));
}

std::vector<SourceFile> KeptFiles::all() const {
  std::vector<SourceFile> files;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, missing))
    if (auto file = entry.path().extension() == label_ending ? read_label(entry.path()) : std::nullopt)
      files.push_back(*std::move(file));
  return files;
}

std::optional<SourceFile> KeptFiles::find(const std::string& name) const {
  return read_label(path_of(name) += label_ending);
}

void KeptFiles::remove(const std::string& name) const {
  std::error_code ignored;
  for (const fs::path& path : {path_of(name) += label_ending, path_of(name), folder_})
    fs::remove(path, ignored);
}

}  // namespace elek
