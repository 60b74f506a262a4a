#include "feeds/files/folders/archive_folder.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/hash.h"

namespace elek {
namespace {

// Further ones are fetched again when their turn has come.
constexpr std::size_t archives_kept_max = 64;

// From the stamps of its members alone, it is known that all of an archive is loaded. It need then not be
// opened, nor downloaded.
struct MemberStamp {
  std::string tag;
  std::size_t name_size = 0;  // of the archive
  std::size_t members = 0;
  std::uint64_t choice = 0;  // a hash of what picks the members
  std::string outer;

  static std::optional<MemberStamp> parse(const std::string& text, std::string_view tag) {
    static const RE2 form(R"((\w+):(\d+):(\d+):(\d+):(.+))", RE2::Latin1);
    MemberStamp stamp;
    if (!text.starts_with(tag) || !RE2::FullMatch(text, form, &stamp.tag, &stamp.name_size, &stamp.members,
                                                  &stamp.choice, &stamp.outer))
      return {};
    return stamp;
  }
  [[nodiscard]] std::string text() const {
    return outer.empty() ? "" : fmt::format("{}:{}:{}:{}:{}", tag, name_size, members, choice, outer);
  }
};

class ArchiveFolder final : public Folder {
 public:
  ArchiveFolder(std::unique_ptr<Folder> outer, std::unique_ptr<ArchiveKind> kind)
      : outer_(std::move(outer)), kind_(std::move(kind)), choice_(hash_of(kind_->choice())) {}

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
        listing.files, [&](const SourceFile& file) { return !kind_->is_archive(file.name); });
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
    if (const Opened* opened = open_archive_of(name)) {
      if (!opened->archive) throw Error(opened->archive.error());
      if (*opened->archive) return (*opened->archive)->open(name.substr(opened->file.name.size() + 1));
    } else if (const auto file = kind_->is_archive(name) ? outer_->examine(name) : std::nullopt) {
      if (const Opened& itself = open_archive(*file); !itself.archive) throw Error(itself.archive.error());
    }
    return outer_->open(name);
  }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const Opened* opened = open_archive_of(name);
    if (opened == nullptr) return outer_->examine(name);
    const std::string member = name.substr(opened->file.name.size() + 1);
    if (opened->readable() == nullptr || !opened->readable()->has(member)) return std::nullopt;
    return as_member(opened->file, member, opened->readable()->chosen.size());
  }

  [[nodiscard]] bool unchanged(const SourceFile& file) const override {
    const std::string archive = own_archive_of(file.name);
    if (archive.empty()) return outer_->unchanged(file);
    const std::optional<MemberStamp> stamp = MemberStamp::parse(file.stamp, kind_->tag());
    return outer_->unchanged(
               {.name = archive, .modified = file.modified, .stamp = stamp ? stamp->outer : ""}) ||
           (!stamp && outer_->unchanged(file));
  }

  [[nodiscard]] std::vector<SourceFile> copies() const override { return outer_->copies(); }
  void drop_copy(const std::string& name) const override { outer_->drop_copy(name); }
  [[nodiscard]] KnownFiles::Stamps stamps_of_copies(KnownFiles::Stamps loaded) const override {
    std::ignore = loaded_archives(loaded);
    return outer_->stamps_of_copies(std::move(loaded));
  }

  [[nodiscard]] bool is_being_written(const std::string& name) const override {
    const std::string archive = own_archive_of(name);
    return outer_->is_being_written(archive.empty() ? name : archive);
  }

  [[nodiscard]] bool matches(const std::string& name) const override { return outer_->matches(name); }

  [[nodiscard]] std::string archive_of(const std::string& name) const override {
    const std::string archive = own_archive_of(name);
    return archive.empty() ? outer_->archive_of(name) : archive;
  }

 private:
  struct Opened {
    [[nodiscard]] const Archive* readable() const { return archive ? archive->get() : nullptr; }

    SourceFile file;
    std::expected<std::unique_ptr<Archive>, Error> archive;
  };
  // The members of an archive, by its name and stamp.
  using Loaded = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

  [[nodiscard]] std::string own_archive_of(const std::string& name) const {
    return kind_->archive_of(name, *outer_);
  }

  // It also gives each of them its own stamp.
  [[nodiscard]] Loaded loaded_archives(KnownFiles::Stamps& stamps) const {
    Loaded seen;
    Loaded whole;
    for (const auto& [name, text] : stamps) {
      const auto stamp = MemberStamp::parse(text, kind_->tag());
      if (!stamp || stamp->choice != choice_ || stamp->name_size >= name.size()) continue;
      const std::pair archive(name.substr(0, stamp->name_size), stamp->outer);
      seen[archive].insert(name.substr(stamp->name_size + 1));
      if (seen[archive].size() == stamp->members) whole[archive] = seen[archive];
    }
    for (const auto& [archive, members] : whole) stamps[archive.first] = archive.second;
    return whole;
  }

  // Null unless the name leads into an archive that is there.
  const Opened* open_archive_of(const std::string& name) const {
    const std::string archive = own_archive_of(name);
    const std::optional<SourceFile> file = archive.empty() ? std::nullopt : outer_->examine(archive);
    return file ? &open_archive(*file) : nullptr;
  }

  const Opened& open_archive(const SourceFile& file) const {
    if (const auto found = opened_.find(file.name); found != opened_.end()) {
      const auto& archive = found->second.archive;
      if ((archive || archive.error().fault() != Fault::archived) && found->second.file.stamp == file.stamp &&
          found->second.file.modified == file.modified)
        return found->second;
      opened_.erase(found);
    }
    if (opened_.size() > archives_kept_max) opened_.erase(last_opened_);
    last_opened_ = file.name;
    try {
      return opened_.emplace(file.name, Opened{file, kind_->open(outer_->open(file.name))}).first->second;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      return opened_.emplace(file.name, Opened{file, std::unexpected(error)}).first->second;
    }
  }

  [[nodiscard]] SourceFile as_member(SourceFile archive, const std::string& member, std::size_t count) const {
    archive.stamp =
        MemberStamp{std::string(kind_->tag()), archive.name.size(), count, choice_, archive.stamp}.text();
    archive.name += '/' + member;
    if (const std::optional<FileDate> date = kind_->date_of(member)) archive.date = date;
    return archive;
  }

  void add_members(const SourceFile& archive, const std::set<std::string>& members, Listing& listing) const {
    listing.archives.push_back(archive.name);
    for (const std::string& member : members)
      listing.files.push_back(as_member(archive, member, members.size()));
  }

  void add_unloaded(const SourceFile& archive, Listing& listing) const {
    const Archive* opened =
        archive.writing == SourceFile::Writing::goes_on ? nullptr : open_archive(archive).readable();
    if (opened == nullptr) return listing.files.push_back(archive);
    add_members(archive, opened->chosen, listing);
    for (const std::string& warning : opened->warnings)
      listing.warnings.push_back(archive.name + ' ' + warning);
    for (const std::string& member : opened->near_misses)
      listing.near_misses.push_back(archive.name + '/' + member);
  }

  std::unique_ptr<Folder> outer_;
  std::unique_ptr<ArchiveKind> kind_;
  std::uint64_t choice_;
  mutable std::map<std::string, Opened> opened_;
  mutable std::string last_opened_;
};

}  // namespace

std::unique_ptr<Folder> open_archives_in(std::unique_ptr<Folder> outer, std::unique_ptr<ArchiveKind> kind) {
  return std::make_unique<ArchiveFolder>(std::move(outer), std::move(kind));
}

}  // namespace elek
