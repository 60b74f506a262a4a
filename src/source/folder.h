#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "source/file_pattern.h"

namespace elek {

struct SourceFile {
  std::string name;  // its path as the pipeline spells it
  std::optional<FileDate> date;
  Micros modified = 0;
  // Changes whenever the file may have. Empty if the file is so new that a change could go unseen.
  std::string stamp;
};

// By date, then name. Versions and lines order what is equal here.
std::strong_ordering compare_arrival(std::optional<Micros> date_a, std::string_view name_a,
                                     std::optional<Micros> date_b, std::string_view name_b);

bool arrives_before(const SourceFile& a, const SourceFile& b);

// Where a table's files come from.
class Folder {
 public:
  struct Listing {
    std::vector<SourceFile> files;         // in arrival order
    std::vector<std::string> near_misses;  // names that have no valid {date}
  };

  explicit Folder(FilePattern pattern) : pattern_(std::move(pattern)) {}
  virtual ~Folder() = default;

  [[nodiscard]] virtual Listing list() const;
  // Throws an Error of kind `input` if the file cannot be opened.
  [[nodiscard]] virtual File open(const std::string& name) const = 0;
  // The file as it is now, without its date; nothing if it is gone.
  [[nodiscard]] virtual std::optional<SourceFile> examine(const std::string& name) const = 0;
  // Whether the file is still as it was listed.
  [[nodiscard]] bool unchanged(const SourceFile& file) const;

 protected:
  [[nodiscard]] const FilePattern& pattern() const { return pattern_; }
  // Every file under the pattern's root that may match, without its date.
  [[nodiscard]] virtual std::vector<SourceFile> walk() const = 0;

 private:
  FilePattern pattern_;
};

// On S3 if the pattern says so, and else on disk, with names relative to `base`.
std::unique_ptr<Folder> open_folder(FilePattern pattern, std::filesystem::path base);
// Files as a command line names them: a path, "-" for standard input, or an s3:// glob.
std::vector<std::string> expand_arguments(const std::vector<std::string>& arguments);
File open_argument(const std::string& name);

std::unique_ptr<Folder> open_local_folder(FilePattern pattern, std::filesystem::path base);
std::unique_ptr<Folder> open_s3_folder(FilePattern pattern);
// The SDK crashes if it is left to the destructors of statics, or to atexit.
void close_s3();

}  // namespace elek
