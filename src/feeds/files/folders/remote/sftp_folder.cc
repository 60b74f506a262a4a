#include "feeds/files/folders/remote/sftp_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/io/module.h"
#include "base/unicode.h"
#include "feeds/files/folders/remote/kept_files.h"

namespace elek {
namespace {

using Entry = SftpSession::Entry;
using Refusal = SftpSession::Refusal;

// The server counts in seconds. A file that stays the same for this long has a stamp that can be trusted.
constexpr Micros quiet_time = 3 * second;

class SftpFolder final : public WalkedFolder {
 public:
  SftpFolder(FilePattern pattern, const Location& location)
      : WalkedFolder(std::move(pattern)),
        server_(location.pattern.substr(0, location.pattern.find('/', std::string_view("sftp://").size()))),
        login_(location.login),
        limits_(location.limits),
        kept_(location.base) {}

  SftpFolder(const SftpFolder&) = delete;
  SftpFolder& operator=(const SftpFolder&) = delete;

  // Some servers hide a file that was read only from listings, or only once the session has ended.
  ~SftpFolder() override {
    if (kept_.recent().empty()) return;
    session_.reset();
    std::vector<SourceFile> listed;
    try {
      walk_into(pattern().root(), 0, listed);
    } catch (const std::exception&) {
      listed.clear();
    }
    keep_those_gone_from(listed);
  }

  [[nodiscard]] Listing list(const KnownFiles& known) const override {
    waiting_.clear();
    Listing listing = WalkedFolder::list(known);
    watch_new_files(listing.files, known);
    for (const std::string& name : waiting_)
      listing.warnings.push_back(
          name + " has a newer version on the server, which waits until elek's copy is loaded or discarded");
    return listing;
  }

  [[nodiscard]] File open(const std::string& name) const override {
    if (kept_.find_on_disk(name)) return kept_.open_on_disk(name);
    const std::optional<Entry> entry = entry_of(name);
    if (std::optional<File> recent = kept_.open_recent(entry ? file_of(name, *entry) : SourceFile{name}))
      return *std::move(recent);
    DownloadCopy copy(name, limits_);
    const Refusal refusal = !entry ? Refusal::missing : ask([&](SftpSession& session) {
      return session.download(path_of(name),
                              [&](std::string_view bytes) { copy.append(bytes, entry->size); });
    });
    if (refusal != Refusal::none)
      throw Error(ErrorKind::input, refusal == Refusal::missing
                                        ? "the file is gone"
                                        : "the server does not let this user read the file");
    if (entry->size < 0 || std::cmp_equal(entry->size, copy.file.size()))
      kept_.add_recent(file_of(name, *entry), copy.file.duplicate());
    std::ignore = examine(name);
    return std::move(copy.file);
  }

  // A file that has gone from the server since its download is kept from here on.
  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    if (std::optional<SourceFile> copy = kept_.find_on_disk(name)) return copy;
    if (const std::optional<Entry> entry = entry_of(name)) return file_of(name, *entry);
    kept_.put_on_disk(name);
    return kept_.find_on_disk(name);
  }

  // One that is gone was still downloaded whole.
  [[nodiscard]] bool unchanged(const SourceFile& file) const override {
    const std::optional<SourceFile> found = examine(file.name);
    return !found || (found->modified == file.modified && (file.stamp.empty() || found->stamp == file.stamp));
  }

  [[nodiscard]] std::vector<SourceFile> copies() const override {
    std::vector<SourceFile> all = kept_.recent();
    std::ranges::copy_if(kept_.on_disk(), std::back_inserter(all),
                         [&](const SourceFile& copy) { return matches(copy.name); });
    return all;
  }
  void drop_copy(const std::string& name) const override { kept_.remove(name); }

 protected:
  [[nodiscard]] bool has_root() const override { return read_folder(pattern().root()).has_value(); }
  [[nodiscard]] std::vector<SourceFile> walk() const override {
    std::vector<SourceFile> files;
    walk_into(pattern().root(), 0, files);
    keep_those_gone_from(files);
    for (SourceFile& copy : kept_.on_disk()) {
      if (!matches(copy.name)) continue;
      std::erase_if(files, [&](const SourceFile& file) {
        if (file.name == copy.name && file.stamp != copy.stamp) waiting_.push_back(file.name);
        return file.name == copy.name;
      });
      files.push_back(std::move(copy));
    }
    return files;
  }

 private:
  void keep_those_gone_from(std::span<const SourceFile> listed) const {
    for (const SourceFile& file : kept_.recent())
      if (!std::ranges::contains(listed, file.name, &SourceFile::name)) kept_.put_on_disk(file.name);
  }

  // A server may have closed a session that was idle, so that gets a second try, unless bytes have been
  // taken.
  Refusal ask(const std::function<Refusal(SftpSession&)>& question, bool may_repeat = false) const {
    may_repeat = may_repeat && session_;
    if (!session_) session_ = module<SftpModule>().connect(server_, login_, limits_.silence);
    try {
      return question(*session_);
    } catch (const Error& error) {
      if (error.fault() == Fault::refused) throw;
      session_.reset();
      if (!may_repeat || error.kind() != ErrorKind::unavailable) throw;
    }
    return ask(question);
  }

  // Only within `ask`.
  [[nodiscard]] std::string path_of(const std::string& name) const {
    std::string path = name.substr(std::min(server_.size(), name.size()));
    if (escaped_.contains(name)) path = unescaped(path);
    if (!path.starts_with("/~/")) return path;
    if (home_.empty()) home_ = session_->home();
    return home_ + path.substr(home_.ends_with('/') ? 3 : 2);
  }

  static SourceFile file_of(const std::string& name, const Entry& entry) {
    return {
        .name = name, .modified = entry.modified, .stamp = fmt::format("{}:{}", entry.size, entry.modified)};
  }

  // It follows links. Nothing if it is missing.
  [[nodiscard]] std::optional<Entry> entry_of(const std::string& name) const {
    Entry entry;
    const Refusal refusal =
        ask([&](SftpSession& session) { return session.examine(path_of(name), entry); }, true);
    if (refusal == Refusal::missing) return std::nullopt;
    // Some servers tell of a file only in its folder's listing.
    return refusal == Refusal::forbidden && listed_.contains(name) ? listed_[name] : entry;
  }

  [[nodiscard]] std::optional<std::vector<Entry>> read_folder(const std::string& folder) const {
    std::vector<Entry> entries;
    const Refusal refusal =
        ask([&](SftpSession& session) { return session.list(path_of(folder), entries = {}); }, true);
    if (refusal == Refusal::missing) return std::nullopt;
    if (refusal == Refusal::forbidden)
      throw Error(ErrorKind::usage, "the server does not let this user list the folder", {folder},
                  "a path that starts with /~/ lies in the user's home");
    return entries;
  }

  void walk_into(const std::string& folder, std::size_t depth, std::vector<SourceFile>& files) const {
    constexpr std::size_t depth_max = 32;  // links can form a loop
    for (const Entry& listed : read_folder(folder).value_or(std::vector<Entry>())) {
      const std::string& leaf = listed.name;
      if (leaf.empty() || leaf == "." || leaf == ".." || pattern().is_unfinished(leaf)) continue;
      const std::string name = folder + (is_utf8(leaf) ? leaf : printable(leaf));
      if (!is_utf8(leaf) || escaped_.contains(folder)) escaped_.insert({name, name + '/'});
      const bool may_enter = depth < depth_max && pattern().may_enter(leaf, depth);
      const bool is_wanted = matches(name);
      if (is_wanted) listed_[name] = listed;
      const bool is_unclear = listed.kind == Entry::Kind::unknown || (is_wanted && listed.modified == 0);
      const std::optional<Entry> entry = is_unclear && (may_enter || is_wanted) ? entry_of(name) : listed;
      if (entry && (entry->kind == Entry::Kind::folder ||
                    (entry->kind == Entry::Kind::unknown && !is_wanted && may_enter && is_folder(name)))) {
        if (may_enter) walk_into(name + '/', depth + 1, files);
      } else {
        files.push_back(!is_wanted ? SourceFile{name}
                        : entry    ? file_of(name, *entry)
                                   : SourceFile{.name = name, .is_broken_link = true});
      }
    }
  }

  // For a server that sends no types. Servers differ in how they refuse to list a file.
  [[nodiscard]] bool is_folder(const std::string& name) const {
    std::vector<Entry> entries;
    try {
      return ask([&](SftpSession& session) { return session.list(path_of(name), entries); }) == Refusal::none;
    } catch (const Error& error) {
      if (error.fault() != Fault::refused) throw;
      return false;
    }
  }

  // A file that may have been written a moment ago is looked at again, in case its upload goes on. The
  // server's clock may be wrong by a time zone, so that is any new one that is about as late as the latest.
  void watch_new_files(std::vector<SourceFile>& files, const KnownFiles& known) const {
    if (files.empty()) return;
    const std::set<std::string> growing = std::exchange(growing_, {});
    const std::set<std::string> watched = std::exchange(watched_, {});
    const Micros start = now();
    const Micros latest = std::ranges::max(files, {}, &SourceFile::modified).modified;
    std::optional<KnownFiles::Stamps> stamps;
    for (SourceFile& file : files) {
      if (file.writing == SourceFile::Writing::is_over) continue;
      if (std::abs(start - file.modified) >= quiet_time) {
        if (file.modified < std::max(latest - minute, start - day)) continue;
        if (!stamps) stamps = known.stamps();
        if ((*stamps)[file.name] == file.stamp) continue;
      }
      const std::string version = file.name + ' ' + file.stamp;
      if (!growing.contains(file.name) || std::abs(start - file.modified) >= quiet_time) {
        if (!watched.contains(version)) pause_for(start + quiet_time - now());
        if (watched.contains(version) || unchanged(file)) {
          watched_.insert(version);
          continue;
        }
      }
      file.writing = SourceFile::Writing::goes_on;
      file.stamp.clear();
      growing_.insert(file.name);
    }
  }

  std::string server_;
  RemoteLogin login_;
  DownloadLimits limits_;
  mutable KeptFiles kept_;
  mutable std::unique_ptr<SftpSession> session_;
  mutable std::string home_;
  mutable std::map<std::string, Entry> listed_;
  mutable std::vector<std::string> waiting_;  // behind a copy of their name
  mutable std::set<std::string> escaped_;     // names that are not UTF-8 on the server
  mutable std::set<std::string> growing_;
  mutable std::set<std::string> watched_;  // names with their stamps
};

}  // namespace

std::unique_ptr<Folder> open_sftp_folder(FilePattern pattern, const Location& location) {
  return std::make_unique<SftpFolder>(std::move(pattern), location);
}

}  // namespace elek
