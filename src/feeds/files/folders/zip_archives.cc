#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "feeds/files/folders/archive_folder.h"
#include "read/bytes/pgp_message.h"
#include "read/bytes/zip_members.h"

namespace elek {
namespace {

class OpenZip final : public Archive {
 public:
  explicit OpenZip(const File& file) : members(file), as_sent(file.as_sent) {}

  [[nodiscard]] bool has(const std::string& member) const override {
    return members.indexes().contains(member) || chosen.contains(member);
  }
  [[nodiscard]] File open(const std::string& member) const override {
    if (!members.indexes().contains(member) && chosen.contains(member))
      throw Error(ErrorKind::input, "the archive has its manifest, but not the file", {},
                  "have it sent again");
    File file = members.open(member);
    file.as_sent = as_sent;
    return file;
  }

  ZipMembers members;
  std::shared_ptr<const File> as_sent;
};

class ZipArchives final : public ArchiveKind {
 public:
  ZipArchives(std::string members, std::string manifest_ending)
      : members_(std::move(members)), manifest_ending_(std::move(manifest_ending)) {
    if (!members_.empty())
      pattern_ = *FilePattern::compile(members_.contains('/') ? members_ : "**/" + members_);
  }

  [[nodiscard]] std::string_view tag() const override { return "zip"; }
  [[nodiscard]] std::string choice() const override { return members_ + '\n' + manifest_ending_; }

  [[nodiscard]] bool is_archive(std::string_view name) const override {
    if (name.starts_with("http")) name = name.substr(0, name.find('?'));
    if (!members_.empty()) return manifest_ending_.empty() || !name.ends_with(manifest_ending_);
    name = without_pgp_ending(name);
    return name.size() > 4 && equal_ignoring_case(name.substr(name.size() - 4), ".zip");
  }

  [[nodiscard]] std::string archive_of(const std::string& name, const Folder& outer) const override {
    if (members_.empty() && !to_lower(name).contains(".zip")) return "";
    for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;)
      if (std::string start = name.substr(0, slash); is_archive(start) && outer.matches(start)) return start;
    return "";
  }

  [[nodiscard]] std::optional<FileDate> date_of(const std::string& member) const override {
    const auto match = pattern_ ? pattern_->match(member) : std::nullopt;
    return match ? match->date : std::nullopt;
  }

  [[nodiscard]] std::unique_ptr<Archive> open(File file) const override {
    auto archive = std::make_unique<OpenZip>(file);
    // A workbook is a zip archive too.
    if (archive->has("xl/workbook.xml")) return nullptr;
    for (std::string member : std::views::keys(archive->members.indexes())) {
      if (pattern_ && !pattern_->match(member) && member.starts_with(pattern_->root()) &&
          pattern_->resembles(member))
        archive->near_misses.push_back(member);
      if (!manifest_ending_.empty() && member.ends_with(manifest_ending_))
        member.resize(member.size() - manifest_ending_.size());
      if (is_chosen(member)) archive->chosen.insert(std::move(member));
    }
    if (archive->chosen.empty())
      archive->warnings.push_back(members_.empty() ? "has no member"
                                                   : "has no member that matches " + members_);
    return archive;
  }

 private:
  [[nodiscard]] bool is_chosen(const std::string& member) const {
    const std::string_view leaf = std::string_view(member).substr(member.rfind('/') + 1);
    if (member.starts_with("__MACOSX/") || leaf.starts_with('.') || leaf.starts_with("~$")) return false;
    return !pattern_ || pattern_->match(member);
  }

  std::string members_;
  std::string manifest_ending_;
  std::optional<FilePattern> pattern_;
};

}  // namespace

std::unique_ptr<ArchiveKind> zip_archives(const std::string& members, const std::string& manifest_ending) {
  return std::make_unique<ZipArchives>(members, manifest_ending);
}

}  // namespace elek
