// Several files of a local folder change at once: a twin of the folder is made of hard links, and changed,
// and then the two trade places.
#pragma once

#include <filesystem>
#include <map>
#include <set>

namespace elek::lake {

struct FolderChange {
  std::set<std::filesystem::path> gone;  // all paths are relative to the folder
  std::map<std::filesystem::path, std::filesystem::path>
      linked;  // each new name, with the file's present one
};

// False, with nothing changed, if the disk cannot do so, or the folder is a link or a mount point.
bool swap_in(const std::filesystem::path& folder, const FolderChange& change);
// A twin that a kill has left may have rows which the folder no longer has.
void remove_twin(const std::filesystem::path& folder);

}  // namespace elek::lake
