#pragma once

#include <deque>

#include "feeds/files/folders/folder.h"

namespace elek {

// Downloads that are not loaded yet. If the server turns out to hand a file out only once, the copy is put on
// the disk, where it outlasts a hold and a dry run.
class KeptFiles {
 public:
  // They lie in a hidden folder within this one.
  explicit KeptFiles(const std::filesystem::path& base);

  // The oldest are let go of once there are many.
  void add_recent(SourceFile file, File content);
  [[nodiscard]] std::vector<SourceFile> recent() const;
  [[nodiscard]] std::optional<File> open_recent(const SourceFile& file) const;
  // Of a recent one. It stays that if the disk cannot be written.
  void put_on_disk(const std::string& name);

  [[nodiscard]] std::vector<SourceFile> on_disk() const;
  [[nodiscard]] std::optional<SourceFile> find_on_disk(const std::string& name) const;
  [[nodiscard]] File open_on_disk(const std::string& name) const { return File::open(path_of(name)); }
  void remove(const std::string& name);

 private:
  struct Download {
    SourceFile file;
    File content;
  };

  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const;

  std::filesystem::path folder_;
  std::deque<Download> recent_;
};

}  // namespace elek
