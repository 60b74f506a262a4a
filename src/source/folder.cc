#include "source/folder.h"

#include <algorithm>

#include <unistd.h>
#include "base/error.h"
#include "base/text.h"

namespace elek {

std::strong_ordering compare_arrival(std::optional<Micros> date_a, std::string_view name_a,
                                     std::optional<Micros> date_b, std::string_view name_b) {
  return date_a != date_b ? date_a <=> date_b : compare_names(name_a, name_b);
}

bool arrives_before(const SourceFile& a, const SourceFile& b) {
  const auto start = [](FileDate date) { return date.start; };
  return compare_arrival(a.date.transform(start), a.name, b.date.transform(start), b.name) < 0;
}

std::unique_ptr<Folder> open_folder(FilePattern pattern, std::filesystem::path base) {
  if (pattern.root().starts_with("s3://")) return open_s3_folder(std::move(pattern));
  return open_local_folder(std::move(pattern), std::move(base));
}

Folder::Listing Folder::list() const {
  Listing listing;
  for (SourceFile& file : walk()) {
    if (const auto match = pattern_.match(file.name)) {
      file.date = match->date;
      listing.files.push_back(std::move(file));
    } else if (pattern_.resembles(file.name)) {
      listing.near_misses.push_back(std::move(file.name));
    }
  }
  std::ranges::sort(listing.files, arrives_before);
  std::ranges::sort(listing.near_misses);
  return listing;
}

bool Folder::unchanged(const SourceFile& file) const {
  const auto now = examine(file.name);
  return now && now->modified == file.modified && (file.stamp.empty() || now->stamp == file.stamp);
}

std::vector<std::string> expand_arguments(const std::vector<std::string>& arguments) {
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    const std::size_t before = names.size();
    std::error_code code;
    if (argument == "-" || std::filesystem::exists(argument, code)) {
      names.push_back(argument);
      continue;
    }
    // No shell expands a pattern on S3, or one with more files than a command line holds.
    auto pattern = FilePattern::compile(argument);
    if (!pattern) throw Error(ErrorKind::usage, pattern.error(), {argument});
    for (SourceFile& file : open_folder(std::move(*pattern), {})->list().files)
      names.push_back(std::move(file.name));
    if (names.size() == before) throw Error(ErrorKind::usage, "there is no such file", {argument});
  }
  return names;
}

File open_argument(const std::string& name) {
  if (name.starts_with("s3://")) return open_s3_folder({})->open(name);
  return name == "-" ? File::copy_of_stream(STDIN_FILENO) : File::open(name);
}

}  // namespace elek
