#pragma once

#include <span>
#include <string>
#include <vector>

#include "feeds/files/file_source.h"
#include "results/signs.h"

// Files with a table's columns whose names just miss its pattern. Left out, their rows would be lost unseen.
namespace elek {

// Takes them out of the listing's near misses.
std::vector<SourceFile> find_strays(const Inquiry& inquiry, const FileSettings& files,
                                    Folder::Listing& listing);
// What another table or sender reads is no stray.
void drop_files_of_others(Folder::Listing& listing, std::span<const TableSettings* const> senders);

Surprise surprise_at_stray(const SourceFile& file, const FileSettings& files);

}  // namespace elek
