#pragma once

#include <set>

#include "feeds/files/folders/folder.h"

namespace elek {

// One file that holds several batches. Any fault of it is an Error of kind `input`.
class Archive {
 public:
  virtual ~Archive() = default;
  [[nodiscard]] virtual bool has(const std::string& member) const = 0;
  [[nodiscard]] virtual File open(const std::string& member) const = 0;

  std::set<std::string> chosen;
  std::vector<std::string> near_misses;  // members that have no valid {date}
  std::vector<std::string> warnings;     // each follows the archive's name
};

// Which files are archives, and which of their members are wanted.
class ArchiveKind {
 public:
  virtual ~ArchiveKind() = default;
  // For the stamps of members: a word for the kind, and all that picks them.
  [[nodiscard]] virtual std::string_view tag() const = 0;
  [[nodiscard]] virtual std::string choice() const = 0;
  [[nodiscard]] virtual bool is_archive(std::string_view name) const = 0;
  // The name of the archive that a name leads into, or nothing.
  [[nodiscard]] virtual std::string archive_of(const std::string& name, const Folder& outer) const = 0;
  [[nodiscard]] virtual std::optional<FileDate> date_of(const std::string& member) const = 0;
  // Null if the file turns out to be one batch.
  [[nodiscard]] virtual std::unique_ptr<Archive> open(File file) const = 0;
};

// The folder with the members of each archive in its place, named as in incoming/a.zip/orders.csv. An archive
// that cannot be read stays, and throws its fault when it is opened.
std::unique_ptr<Folder> open_archives_in(std::unique_ptr<Folder> outer, std::unique_ptr<ArchiveKind> kind);

// Without `members`, an archive is a file that ends in .zip. A member that ends in `manifest_ending` is not
// chosen, but the one that it announces is.
std::unique_ptr<ArchiveKind> zip_archives(const std::string& members, const std::string& manifest_ending);
// Their members are the sheets that match a pattern, and are neither hidden nor empty.
std::unique_ptr<ArchiveKind> workbooks(const std::string& sheets);

}  // namespace elek
