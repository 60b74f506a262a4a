#include "feeds/files/folders/archive_folder.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>
#include <set>
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "read/bytes/expansion.h"
#include "read/bytes/zip_members.h"

namespace elek {
namespace {

// Further ones are fetched again when their turn has come.
constexpr std::size_t archives_kept_max = 64;

// From the stamps of its members alone, it is known that all of an archive is loaded. It need then not be
// opened, nor downloaded.
struct MemberStamp {
  std::size_t name_size = 0;  // of the archive
  std::size_t members = 0;
  std::uint64_t choice = 0;  // a hash of what picks the members
  std::string outer;

  static std::optional<MemberStamp> parse(const std::string& text) {
    static const RE2 form(R"(zip:(\d+):(\d+):(\d+):(.+))", RE2::Latin1);
    MemberStamp stamp;
    if (!RE2::FullMatch(text, form, &stamp.name_size, &stamp.members, &stamp.choice, &stamp.outer)) return {};
    return stamp;
  }
  [[nodiscard]] std::string text() const {
    return outer.empty() ? "" : fmt::format("zip:{}:{}:{}:{}", name_size, members, choice, outer);
  }
};

class ArchiveFolder final : public Folder {
 public:
  ArchiveFolder(std::unique_ptr<Folder> outer, std::string members, std::string manifest_ending,
                std::uint64_t expanded_bytes)
      : outer_(std::move(outer)),
        members_(std::move(members)),
        manifest_ending_(std::move(manifest_ending)),
        expanded_bytes_(expanded_bytes) {
    if (!members_.empty())
      pattern_ = *FilePattern::compile(members_.contains('/') ? members_ : "**/" + members_);
  }

  [[nodiscard]] Listing list(const KnownFiles& known) const override {
    std::optional<KnownFiles::Stamps> stamps;
    Loaded loaded;
    const auto read_stamps = [&] {
      if (!stamps) loaded = loaded_archives(stamps.emplace(known.stamps()));
    };
    Listing listing = outer_->list({[&] {
                                      read_stamps();
                                      return *stamps;
                                    },
                                    known.wants});
    const auto [first, last] = std::ranges::stable_partition(
        listing.files, [&](const SourceFile& file) { return !is_archive(file.name); });
    const std::vector<SourceFile> archives(first, last);
    listing.files.erase(first, last);
    auto earlier = std::exchange(opened_, {});
    for (const SourceFile& archive : archives) {
      read_stamps();
      if (const auto whole = loaded.find({archive.name, archive.stamp}); whole != loaded.end()) {
        add_members(archive, whole->second, listing);
        continue;
      }
      if (!archive.stamp.empty()) opened_.insert(earlier.extract(archive.name));
      add_unloaded(archive, listing);
    }
    if (!archives.empty()) std::ranges::sort(listing.files, arrives_before);
    return listing;
  }

  [[nodiscard]] File open(const std::string& name) const override {
    const std::string archive = is_archive(name) && archive_of(name).empty() ? name : archive_of(name);
    const std::optional<SourceFile> file = archive.empty() ? std::nullopt : outer_->examine(archive);
    if (!file) return open_outer(name);
    const Opened& opened = open_archive(*file);
    if (!opened.members) throw Error(opened.members.error());
    if (name == archive) return open_outer(name);
    const std::string member = name.substr(archive.size() + 1);
    if (!opened.members->indexes().contains(member) && opened.chosen.contains(member))
      throw Error(ErrorKind::input, "the archive has its manifest, but not the file", {},
                  "have it sent again");
    return opened.members->open(member);
  }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const std::string archive = archive_of(name);
    const std::optional<SourceFile> file = archive.empty() ? std::nullopt : outer_->examine(archive);
    if (!file) return outer_->examine(name);
    const Opened& opened = open_archive(*file);
    const std::string member = name.substr(archive.size() + 1);
    if (!opened.members || (!opened.members->indexes().contains(member) && !opened.chosen.contains(member)))
      return std::nullopt;
    return as_member(*file, member, opened.chosen.size());
  }

  [[nodiscard]] bool unchanged(const SourceFile& file) const override {
    const std::string archive = archive_of(file.name);
    if (archive.empty()) return outer_->unchanged(file);
    return outer_->unchanged({.name = archive,
                              .modified = file.modified,
                              .stamp = MemberStamp::parse(file.stamp).value_or(MemberStamp{}).outer}) ||
           (!file.stamp.starts_with("zip:") && outer_->unchanged(file));
  }

  [[nodiscard]] std::vector<SourceFile> copies() const override { return outer_->copies(); }
  void drop_copy(const std::string& name) const override { outer_->drop_copy(name); }
  [[nodiscard]] KnownFiles::Stamps stamps_of_copies(KnownFiles::Stamps loaded) const override {
    std::ignore = loaded_archives(loaded);
    return loaded;
  }

  [[nodiscard]] bool is_being_written(const std::string& name) const override {
    const std::string archive = archive_of(name);
    return outer_->is_being_written(archive.empty() ? name : archive);
  }

  [[nodiscard]] bool matches(const std::string& name) const override { return outer_->matches(name); }

  [[nodiscard]] std::string archive_of(const std::string& name) const override {
    if (members_.empty() && !to_lower(name).contains(".zip")) return "";
    for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;)
      if (std::string start = name.substr(0, slash); is_archive(start) && outer_->matches(start))
        return start;
    return "";
  }

 private:
  struct Opened {
    SourceFile file;
    std::expected<ZipMembers, Error> members;
    std::set<std::string> chosen;
  };
  // The members of an archive, by its name and stamp.
  using Loaded = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

  [[nodiscard]] File open_outer(const std::string& name) const {
    File file = outer_->open(name);
    if (expanded_bytes_ != 0) file.expansion_allowed = std::max(expanded_bytes_, Expansion(file).allowed());
    return file;
  }

  [[nodiscard]] bool is_archive(std::string_view name) const {
    if (name.starts_with("http")) name = name.substr(0, name.find('?'));
    if (!members_.empty()) return manifest_ending_.empty() || !name.ends_with(manifest_ending_);
    return name.size() > 4 && equal_ignoring_case(name.substr(name.size() - 4), ".zip");
  }

  [[nodiscard]] std::uint64_t choice() const { return hash_of(members_ + '\n' + manifest_ending_); }

  // It also gives each of them its own stamp.
  [[nodiscard]] Loaded loaded_archives(KnownFiles::Stamps& stamps) const {
    Loaded seen;
    Loaded whole;
    for (const auto& [name, text] : stamps) {
      const auto stamp = text.starts_with("zip:") ? MemberStamp::parse(text) : std::nullopt;
      if (!stamp || stamp->choice != choice() || stamp->name_size >= name.size()) continue;
      const std::pair archive(name.substr(0, stamp->name_size), stamp->outer);
      seen[archive].insert(name.substr(stamp->name_size + 1));
      if (seen[archive].size() == stamp->members) whole[archive] = seen[archive];
    }
    for (const auto& [archive, members] : whole) stamps[archive.first] = archive.second;
    return whole;
  }

  [[nodiscard]] bool is_chosen(const std::string& member) const {
    const std::string_view leaf = std::string_view(member).substr(member.rfind('/') + 1);
    if (member.starts_with("__MACOSX/") || leaf.starts_with('.') || leaf.starts_with("~$")) return false;
    return !pattern_ || pattern_->match(member);
  }

  const Opened& open_archive(const SourceFile& file) const {
    if (const auto found = opened_.find(file.name); found != opened_.end()) {
      const auto& members = found->second.members;
      if ((members || members.error().fault() != Fault::archived) && found->second.file.stamp == file.stamp &&
          found->second.file.modified == file.modified)
        return found->second;
      opened_.erase(found);
    }
    if (opened_.size() > archives_kept_max) opened_.erase(last_opened_);
    last_opened_ = file.name;
    try {
      Opened opened{file, ZipMembers(open_outer(file.name))};
      for (std::string member : std::views::keys(opened.members->indexes())) {
        if (!manifest_ending_.empty() && member.ends_with(manifest_ending_))
          member.resize(member.size() - manifest_ending_.size());
        if (is_chosen(member)) opened.chosen.insert(std::move(member));
      }
      return opened_.emplace(file.name, std::move(opened)).first->second;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      return opened_.emplace(file.name, Opened{file, std::unexpected(error)}).first->second;
    }
  }

  [[nodiscard]] SourceFile as_member(SourceFile archive, const std::string& member, std::size_t count) const {
    archive.stamp = MemberStamp{archive.name.size(), count, choice(), archive.stamp}.text();
    archive.name += '/' + member;
    if (const auto match = pattern_ ? pattern_->match(member) : std::nullopt; match && match->date)
      archive.date = match->date;
    return archive;
  }

  void add_members(const SourceFile& archive, const std::set<std::string>& members, Listing& listing) const {
    listing.archives.push_back(archive.name);
    for (const std::string& member : members)
      listing.files.push_back(as_member(archive, member, members.size()));
  }

  void add_unloaded(const SourceFile& archive, Listing& listing) const {
    const Opened* opened = archive.writing == SourceFile::Writing::goes_on ? nullptr : &open_archive(archive);
    // A workbook is a zip archive too.
    if (opened == nullptr || !opened->members || opened->members->indexes().contains("xl/workbook.xml"))
      return listing.files.push_back(archive);
    add_members(archive, opened->chosen, listing);
    if (opened->chosen.empty())
      listing.warnings.push_back(fmt::format("{} has no member{}{}", archive.name,
                                             members_.empty() ? "" : " that matches ", members_));
    for (const std::string& member : std::views::keys(opened->members->indexes()))
      if (pattern_ && !pattern_->match(member) && member.starts_with(pattern_->root()) &&
          pattern_->resembles(member))
        listing.near_misses.push_back(archive.name + '/' + member);
  }

  std::unique_ptr<Folder> outer_;
  std::string members_;
  std::string manifest_ending_;
  std::uint64_t expanded_bytes_;
  std::optional<FilePattern> pattern_;
  mutable std::map<std::string, Opened> opened_;
  mutable std::string last_opened_;
};

}  // namespace

std::unique_ptr<Folder> open_archives_in(std::unique_ptr<Folder> outer, const std::string& members,
                                         const std::string& manifest_ending, std::uint64_t expanded_bytes) {
  return std::make_unique<ArchiveFolder>(std::move(outer), members, manifest_ending, expanded_bytes);
}

}  // namespace elek
