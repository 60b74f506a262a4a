#pragma once

#include "feeds/files/folders/location.h"

namespace elek {

std::unique_ptr<Folder> open_sftp_folder(FilePattern pattern, const Location& location);

}  // namespace elek
