#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "base/io/file.h"
#include "feeds/files/folders/file_pattern.h"

namespace arrow::fs {
class FileSystem;
}

namespace elek {

struct SourceFile {
  enum class Writing : std::uint8_t { unknown, goes_on, is_over };

  std::string name;  // its path as the pipeline spells it
  std::optional<FileDate> date;
  Micros modified = 0;
  // Changes whenever the file may have. Empty if the file is so new that a change could go unseen.
  std::string stamp;
  bool is_broken_link = false;
  Writing writing = Writing::unknown;
  Micros appeared = 0;  // at the latest, if that is known: a copy may keep its original's time
};

// By date, then name.
bool arrives_before(const SourceFile& a, const SourceFile& b);

// What a reader of a folder has or can do without, so that it need not be fetched.
struct KnownFiles {
  using Stamps = std::map<std::string, std::string>;  // by name

  // As a stamp: the reader takes the file for unchanged, whatever its server would say.
  static constexpr std::string_view unchanging = "unchanging";

  std::function<Stamps()> stamps = [] { return Stamps(); };
  std::function<bool(FileDate)> wants = [](FileDate) { return true; };
};

// Where a table's files come from.
class Folder {
 public:
  struct Listing {
    std::vector<SourceFile> files;                                      // in arrival order
    std::vector<std::string> near_misses;                               // names that have no valid {date}
    std::vector<std::pair<std::string, FilePattern::Nearness>> strays;  // names that nearly match
    std::vector<std::string> unfinished;                                // uploads that seem to have stalled
    std::optional<std::string> missing_root;                            // the folder, if it is not there
    std::vector<std::string> broken_links;
    std::vector<std::string> archives;  // whose members stand in their place
    std::vector<std::string> warnings;
  };

  virtual ~Folder() = default;

  [[nodiscard]] virtual Listing list(const KnownFiles& known) const = 0;
  // Throws an Error of kind `input` if the file cannot be opened, with the fault `archived` if that may pass.
  [[nodiscard]] virtual File open(const std::string& name) const = 0;
  // The file as it is now, without its date; nothing if it is gone.
  [[nodiscard]] virtual std::optional<SourceFile> examine(const std::string& name) const = 0;
  // Whether some program is known to have it open for writing, and to have written to it lately.
  [[nodiscard]] virtual bool is_being_written(const std::string& /*name*/) const { return false; }
  // Whether the file is still as it was listed.
  [[nodiscard]] virtual bool unchanged(const SourceFile& file) const;
  // The files of which it has a copy, in case that is the only one, until they are loaded.
  [[nodiscard]] virtual std::vector<SourceFile> copies() const { return {}; }
  virtual void drop_copy(const std::string& /*name*/) const {}
  // The stamps by which such copies are known: an archive has one once all its members have.
  [[nodiscard]] virtual KnownFiles::Stamps stamps_of_copies(KnownFiles::Stamps loaded) const {
    return loaded;
  }
  // Whether a file of this name would be listed.
  [[nodiscard]] virtual bool matches(const std::string& /*name*/) const { return true; }
  // The name of the archive that a name leads into, or nothing.
  [[nodiscard]] virtual std::string archive_of(const std::string& /*name*/) const { return ""; }
};

// One whose names can be listed, and are then held against a pattern.
class WalkedFolder : public Folder {
 public:
  explicit WalkedFolder(FilePattern pattern) : pattern_(std::move(pattern)) {}

  [[nodiscard]] Listing list(const KnownFiles& known) const override;
  [[nodiscard]] bool matches(const std::string& name) const final { return pattern_.match(name).has_value(); }

 protected:
  [[nodiscard]] const FilePattern& pattern() const { return pattern_; }
  // Every file under the pattern's root that may match, without its date.
  [[nodiscard]] virtual std::vector<SourceFile> walk() const = 0;
  // Asked only if that gives nothing.
  [[nodiscard]] virtual bool has_root() const { return true; }

 private:
  FilePattern pattern_;
};

// With names relative to `base`.
std::unique_ptr<Folder> open_local_folder(FilePattern pattern, std::filesystem::path base);
std::unique_ptr<Folder> open_s3_folder(FilePattern pattern);

// What is empty comes from the AWS_ variables.
struct S3Login {
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string region;
  std::string endpoint;
};
// For another module that has Arrow.
std::shared_ptr<arrow::fs::FileSystem> connect_to_s3(const S3Login& login);

struct S3Module {
  static constexpr std::string_view name = "s3";
  static constexpr std::string_view purpose = "S3";

  std::unique_ptr<Folder> (*open)(FilePattern pattern);
  std::shared_ptr<arrow::fs::FileSystem> (*connect)(const S3Login& login);
  void (*close)();
};
// The SDK crashes if it is left to the destructors of statics, or to atexit.
void close_s3();

}  // namespace elek
