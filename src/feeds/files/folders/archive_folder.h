#pragma once

#include "feeds/files/folders/folder.h"

namespace elek {

// The folder with the members of each zip archive in its place, named as in incoming/a.zip/orders.csv. An
// archive that cannot be read stays, and throws its fault when it is opened.
//
// Without `members`, an archive is a file that ends in .zip. A member that ends in `manifest_ending` is not
// listed, but the one that it announces is.
std::unique_ptr<Folder> open_archives_in(std::unique_ptr<Folder> outer, const std::string& members,
                                         const std::string& manifest_ending, std::uint64_t expanded_bytes);

}  // namespace elek
