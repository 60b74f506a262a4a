#include "feeds/files/folders/folder.h"

#include <algorithm>
#include <atomic>

#include "base/io/module.h"
#include "base/text.h"

namespace elek {
namespace {

std::atomic<bool> s3_is_loaded = false;

const S3Module& s3_module() {
  const auto& s3 = module<S3Module>();
  s3_is_loaded = true;
  return s3;
}

}  // namespace

std::unique_ptr<Folder> open_s3_folder(FilePattern pattern) { return s3_module().open(std::move(pattern)); }

std::shared_ptr<arrow::fs::FileSystem> connect_to_s3(const S3Login& login) {
  return s3_module().connect(login);
}

void close_s3() {
  if (s3_is_loaded) module<S3Module>().close();
}

bool arrives_before(const SourceFile& a, const SourceFile& b) {
  const auto start = [](const SourceFile& file) {
    return file.date.transform([](FileDate date) { return date.start; });
  };
  return start(a) != start(b) ? start(a) < start(b) : compare_names(a.name, b.name) < 0;
}

Folder::Listing WalkedFolder::list(const KnownFiles& /*known*/) const {
  Listing listing;
  std::vector<SourceFile> all = walk();
  if (all.empty() && !has_root()) listing.missing_root = pattern_.root();
  for (SourceFile& file : all) {
    if (file.is_broken_link) {
      if (pattern_.match(file.name)) listing.broken_links.push_back(std::move(file.name));
    } else if (const auto match = pattern_.match(file.name)) {
      file.date = match->date;
      listing.files.push_back(std::move(file));
    } else if (pattern_.is_unfinished(file.name)) {
      if (file.modified != 0 && now() - file.modified > hour &&
          pattern_.match(file.name.substr(0, file.name.rfind('.'))))
        listing.unfinished.push_back(file.name);
    } else {
      if (const auto nearness = pattern_.nearness(file.name); nearness != FilePattern::Nearness::none)
        listing.strays.emplace_back(file.name, nearness);
      if (pattern_.resembles(file.name)) listing.near_misses.push_back(std::move(file.name));
    }
  }
  std::ranges::sort(listing.files, arrives_before);
  std::ranges::sort(listing.near_misses);
  std::ranges::sort(listing.broken_links);
  return listing;
}

bool Folder::unchanged(const SourceFile& file) const {
  const auto now = examine(file.name);
  return now && now->modified == file.modified && (file.stamp.empty() || now->stamp == file.stamp);
}

}  // namespace elek
