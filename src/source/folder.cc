#include "source/folder.h"

#include <algorithm>

#include "base/text.h"

namespace elek {

std::strong_ordering compare_arrival(std::optional<Micros> date_a, std::string_view name_a,
                                     std::optional<Micros> date_b, std::string_view name_b) {
  return date_a != date_b ? date_a <=> date_b : compare_names(name_a, name_b);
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
  std::ranges::sort(listing.files, [](const SourceFile& a, const SourceFile& b) {
    const auto start = [](FileDate date) { return date.start; };
    return compare_arrival(a.date.transform(start), a.name, b.date.transform(start), b.name) < 0;
  });
  std::ranges::sort(listing.near_misses);
  return listing;
}

bool Folder::unchanged(const SourceFile& file) const {
  const auto now = examine(file.name);
  return now && now->modified == file.modified && (file.stamp.empty() || now->stamp == file.stamp);
}

}  // namespace elek
