#include "feeds/files/folders/remote/kept_files.h"

#include <fmt/format.h>

#include <fstream>

#include <ranges>
#include "base/error.h"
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

KeptFiles::KeptFiles(const fs::path& base) : folder_(base / own_folder_name) {}

fs::path KeptFiles::path_of(const std::string& name) const {
  return folder_ / fmt::format("download-{:016x}", hash_of(name));
}

void KeptFiles::add_recent(SourceFile file, File content) {
  constexpr std::size_t files_max = 128;
  constexpr std::uint64_t bytes_max = 1024 * mebibyte;
  std::erase_if(recent_, [&](const Download& known) { return known.file.name == file.name; });
  std::uint64_t bytes = 0;
  for (const Download& known : recent_) bytes += known.content.size();
  for (; recent_.size() >= files_max || bytes > bytes_max; recent_.pop_front())
    bytes -= recent_.front().content.size();
  recent_.push_back({std::move(file), std::move(content)});
}

std::vector<SourceFile> KeptFiles::recent() const {
  return std::ranges::to<std::vector>(std::views::transform(recent_, &Download::file));
}

std::optional<File> KeptFiles::open_recent(const SourceFile& file) const {
  for (const Download& known : recent_)
    if (known.file.name == file.name && (file.stamp.empty() || known.file.stamp == file.stamp))
      return known.content.duplicate();
  return std::nullopt;
}

void KeptFiles::put_on_disk(const std::string& name) try {
  const auto found = std::ranges::find(recent_, name, [](const Download& known) { return known.file.name; });
  if (found == recent_.end()) return;
  make_own_folder(folder_);
  OutputFile copy(path_of(name), true);
  std::string block(mebibyte, '\0');
  while (const std::size_t count = found->content.read(copy.size(), block)) copy.write({block.data(), count});
  copy.finish();
  write_file(path_of(name) += label_ending,
             fmt::format("{} {} {}", found->file.modified, found->file.stamp, name));
  recent_.erase(found);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): to stop here would lose the file for certain
}

std::vector<SourceFile> KeptFiles::on_disk() const {
  std::vector<SourceFile> files;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, missing))
    if (auto file = entry.path().extension() == label_ending ? read_label(entry.path()) : std::nullopt)
      files.push_back(*std::move(file));
  return files;
}

std::optional<SourceFile> KeptFiles::find_on_disk(const std::string& name) const {
  return read_label(path_of(name) += label_ending);
}

void KeptFiles::remove(const std::string& name) {
  std::erase_if(recent_, [&](const Download& known) { return known.file.name == name; });
  std::error_code ignored;
  for (const fs::path& path : {path_of(name) += label_ending, path_of(name)}) fs::remove(path, ignored);
}

}  // namespace elek
