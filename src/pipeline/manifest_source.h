#pragma once

#include "contract/manifest.h"
#include "source/folder.h"

namespace elek {

// Where the manifest of each of a table's files lies.
class ManifestSource {
 public:
  // `source` has the keys files, manifest and perhaps manifest_counts.
  ManifestSource(const Setting& source, const std::filesystem::path& folder);

  [[nodiscard]] std::string name_for(const std::string& file) const { return before_ + file + after_; }
  [[nodiscard]] std::optional<SourceFile> examine(const std::string& file) const {
    return folder_->examine(name_for(file));
  }
  // The files that have a manifest, whether or not they exist.
  [[nodiscard]] std::vector<SourceFile> announced() const;
  // Any fault of it is an Error of kind `input`.
  [[nodiscard]] Manifest read(const std::string& file, const TableContract& contract) const;
  [[nodiscard]] const Folder& folder() const { return *folder_; }
  void set_folder(std::shared_ptr<const Folder> folder) { folder_ = std::move(folder); }
  [[nodiscard]] bool counts_repeats() const { return counts_repeats_; }

 private:
  std::string before_;
  std::string after_;
  std::shared_ptr<const Folder> folder_;
  bool counts_repeats_ = false;
};

}  // namespace elek
