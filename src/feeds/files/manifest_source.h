#pragma once

#include "feeds/files/folders/location.h"
#include "spec/contract/manifest.h"

namespace elek {

// Where the manifest of each of a table's files lies.
class ManifestSource {
 public:
  // `source` has the key manifest, and perhaps manifest_counts.
  ManifestSource(const Setting& source, const Location& location);

  // The files themselves. The manifest of a member of an archive is among them.
  [[nodiscard]] const std::shared_ptr<const Folder>& files() const { return files_; }

  [[nodiscard]] std::string name_for(const std::string& file) const { return before_ + file + after_; }
  [[nodiscard]] std::optional<SourceFile> examine(const std::string& file) const {
    return folder_of(file).examine(name_for(file));
  }
  // The files that have a manifest, whether or not they exist.
  [[nodiscard]] std::vector<SourceFile> announced(const KnownFiles& known = {}) const;
  // Any fault of it is an Error of kind `input`.
  [[nodiscard]] Manifest read(const std::string& file, const TableContract& contract) const;
  [[nodiscard]] File open(const std::string& file) const { return folder_of(file).open(name_for(file)); }
  void drop_copy(const std::string& file) const { folder_->drop_copy(name_for(file)); }
  void set_folder(std::shared_ptr<const Folder> folder) { folder_ = files_ = std::move(folder); }
  [[nodiscard]] bool counts_repeats() const { return counts_repeats_; }

 private:
  [[nodiscard]] const Folder& folder_of(const std::string& file) const {
    return files_->archive_of(file).empty() ? *folder_ : *files_;
  }

  std::string before_;
  std::string after_;
  std::shared_ptr<const Folder> folder_;
  std::shared_ptr<const Folder> files_;
  bool counts_repeats_ = false;
};

}  // namespace elek
