#pragma once

#include "feeds/files/folders/folder.h"

namespace elek {

using FileChange = std::function<File(File)>;

// The same folder, whose files pass through a function as they are opened.
std::unique_ptr<Folder> open_through(std::unique_ptr<Folder> outer, FileChange change);

}  // namespace elek
