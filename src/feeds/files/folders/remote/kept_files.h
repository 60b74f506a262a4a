#pragma once

#include "feeds/files/folders/folder.h"

namespace elek {

// Files that a server has handed out once. elek's copy is then the only one, so it outlasts a hold, a dry run
// and a kill.
class KeptFiles {
 public:
  // They lie in a hidden folder within this one.
  explicit KeptFiles(const std::filesystem::path& base) : folder_(base / ".elek-downloads") {}

  void keep(const SourceFile& file, const File& content) const;
  [[nodiscard]] std::vector<SourceFile> all() const;
  [[nodiscard]] std::optional<SourceFile> find(const std::string& name) const;
  [[nodiscard]] File open(const std::string& name) const { return File::open(path_of(name)); }
  void remove(const std::string& name) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const;

  std::filesystem::path folder_;
};

}  // namespace elek
