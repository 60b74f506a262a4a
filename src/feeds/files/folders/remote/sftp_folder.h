#pragma once

#include "base/net/connection.h"
#include "feeds/files/folders/folder.h"

namespace elek {

// `glob` is the pattern's text, sftp://host/path.
std::unique_ptr<Folder> open_sftp_folder(FilePattern pattern, const std::string& glob,
                                         Connection::Login login);

}  // namespace elek
