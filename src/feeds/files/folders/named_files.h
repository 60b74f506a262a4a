#pragma once

#include "feeds/files/folders/location.h"

namespace elek {

// Files as a command line names them: a path, a pattern, an address, or "-" for standard input.
class NamedFiles {
 public:
  // `source` has the keys of a Location. Throws a usage Error if an argument names no file.
  explicit NamedFiles(const std::vector<std::string>& arguments,
                      const Setting& source = {Setting::Shape::map, {}});

  // As batches would have them.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] File open(const std::string& name) const;
  // Empty if the file is in no zip archive.
  [[nodiscard]] std::string archive_of(const std::string& name) const;
  // The name without its last step, if that is a sheet.
  [[nodiscard]] std::string without_sheet(const std::string& name) const;
  [[nodiscard]] const std::string& argument_of(const std::string& name) const;

 private:
  struct Origin {
    std::string argument;
    std::shared_ptr<const Folder> folder;  // null for a plain path
  };

  bool has_sheets_ = false;
  std::vector<std::string> names_;
  std::map<std::string, Origin> origins_;
  // `init` reads each file several times.
  mutable std::map<std::string, File> copies_;
};

}  // namespace elek
