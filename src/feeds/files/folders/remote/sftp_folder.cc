#include "feeds/files/folders/remote/sftp_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/net/url.h"
#include "base/security/crypto.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

using Fault = Connection::Fault;
using Wants = Connection::Request::Wants;

// The server counts in seconds. A file that stays the same for this long has a stamp that can be trusted.
constexpr Micros quiet_time = 3 * second;

class SftpFolder final : public WalkedFolder {
 public:
  SftpFolder(FilePattern pattern, const std::string& glob, Connection::Login login)
      : WalkedFolder(std::move(pattern)),
        server_(glob.substr(0, glob.find('/', std::string_view("sftp://").size()))),
        glob_(to_lower(glob)),
        login_(std::move(login)) {}

  [[nodiscard]] Listing list(const KnownFiles& known) const override {
    Listing listing = WalkedFolder::list(known);
    watch_new_files(listing.files, known);
    return listing;
  }

  [[nodiscard]] File open(const std::string& name) const override {
    File copy = File::temporary();
    std::uint64_t size = 0;
    const Fault fault = send(name, Wants::content, [&](std::string_view bytes) {
                          copy.write(std::exchange(size, size + bytes.size()), bytes);
                          return true;
                        }).fault;
    if (fault == Fault::none) return copy;
    throw Error(ErrorKind::input, fault == Fault::missing
                                      ? "the file is gone"
                                      : "the server does not let this user read the file");
  }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const Connection::Answer answer = send(name, Wants::size_and_time);
    if (answer.fault == Fault::missing) return std::nullopt;
    const Micros modified = answer.modified.value_or(0);
    return SourceFile{
        .name = name, .modified = modified, .stamp = fmt::format("{}:{}", answer.size, modified)};
  }

 protected:
  [[nodiscard]] bool has_root() const override {
    return read_folder(pattern().root(), Wants::names).has_value();
  }
  [[nodiscard]] std::vector<SourceFile> walk() const override {
    std::vector<SourceFile> files;
    walk_into(pattern().root(), 0, files);
    return files;
  }

 private:
  Connection::Answer attempt(const std::string& name, Wants wants,
                             std::function<bool(std::string_view)> take = {}) const {
    if (!login_.key_file.empty() && ::access(login_.key_file.c_str(), R_OK) != 0)
      throw Error(ErrorKind::usage, "the key for SFTP cannot be read", {login_.key_file}, "check ssh_key");
    if (!connection_) connection_ = open_connection();
    const std::string path = name.substr(std::min(server_.size(), name.size()));
    Connection::Answer answer =
        connection_->send({.url = server_ + percent_encoded(escaped_.contains(name) ? unescaped(path) : path),
                           .login = login_,
                           .wants = wants,
                           .take = std::move(take)});
    if (answer.fault == Fault::unknown_host_key || answer.fault == Fault::changed_host_key)
      throw distrust(answer);
    if (answer.fault == Fault::login_refused)
      throw Error(ErrorKind::usage, "the server refuses the login of " + printable(login_.user), {server_},
                  "check the user, and password or ssh_key with its ssh_passphrase");
    return answer;
  }

  // Returns only if the server has answered.
  Connection::Answer send(const std::string& name, Wants wants,
                          std::function<bool(std::string_view)> take = {}) const {
    Connection::Answer answer = attempt(name, wants, std::move(take));
    if (answer.fault != Fault::none && answer.fault != Fault::missing && answer.fault != Fault::forbidden)
      throw Error(ErrorKind::unavailable, "SFTP failed: " + answer.trouble, {name},
                  "run again once the server is back");
    return answer;
  }

  [[nodiscard]] Error distrust(const Connection::Answer& answer) const {
    const std::string address = server_.substr(server_.rfind('/') + 1);
    const std::size_t colon = address.ends_with(']') ? std::string::npos : address.rfind(':');
    const std::string host = address.substr(0, colon);
    const std::string port = colon == std::string::npos ? "22" : address.substr(colon + 1);
    const std::string file = shell_word(login_.known_hosts);
    const bool is_known = answer.fault == Fault::changed_host_key;
    return {ErrorKind::usage,
            fmt::format("the server's host key, {}, {} {}", ssh_fingerprint(answer.host_key),
                        is_known ? "has changed from the one in" : "is unknown, as it is not in",
                        login_.known_hosts),
            {server_},
            fmt::format(
                "ask the server's owner whether this is its key, and only then: {}ssh-keyscan -p {} {} "
                ">> {}",
                is_known ? fmt::format("ssh-keygen -f {} -R {} && ", file,
                                       shell_word(port == "22" ? host : fmt::format("[{}]:{}", host, port)))
                         : "",
                port, host, file)};
  }

  // Nothing if it, or a link in its long listing, is missing.
  [[nodiscard]] std::optional<std::string> read_folder(const std::string& folder, Wants wants) const {
    std::string text;
    const Fault fault =
        send(folder, wants, [&](std::string_view bytes) { return !text.append(bytes).empty(); }).fault;
    if (fault == Fault::missing) return std::nullopt;
    if (fault == Fault::forbidden)
      throw Error(ErrorKind::usage, "the server does not let this user list the folder", {folder},
                  "a path that starts with /~/ lies in the user's home");
    return text;
  }

  void walk_into(const std::string& folder, std::size_t depth, std::vector<SourceFile>& files) const {
    constexpr std::size_t depth_max = 32;  // links can form a loop
    // Only the long listing tells folders from files, and only the short one says where a name starts.
    std::optional<std::string> details;
    try {
      details = read_folder(folder, Wants::content);
    } catch (const Error& error) {
      // curl gives up the long one if the server cannot read a link. An outage shows again below.
      if (error.kind() != ErrorKind::unavailable) throw;
    }
    std::set<std::string_view> folders;
    for (std::string_view line : split(details ? std::string_view(*details) : "", '\n')) {
      if (!line.starts_with('d') && !line.starts_with('l')) continue;
      for (line = line.substr(0, line.find(" -> ")); line.contains(' ');)
        folders.insert(line = line.substr(line.find(' ') + 1));
    }
    const std::string names = details == "" ? "" : read_folder(folder, Wants::names).value_or("");
    for (const std::string_view leaf : split(names, '\n')) {
      if (leaf.empty() || leaf == "." || leaf == ".." || pattern().is_unfinished(leaf)) continue;
      const std::string name = folder + (is_utf8(leaf) ? std::string(leaf) : printable(leaf));
      if (!is_utf8(leaf) || escaped_.contains(folder)) escaped_.insert({name, name + '/'});
      const bool may_enter = depth < depth_max && pattern().may_enter(leaf, depth);
      if ((!details || folders.contains(leaf)) && (may_enter || matches(name)) && is_folder(name)) {
        if (may_enter) walk_into(name + '/', depth + 1, files);
      } else if (!matches(name)) {
        files.push_back({name});
      } else if (auto file = examine(name)) {
        files.push_back(std::move(*file));
      } else {
        files.push_back({.name = name, .is_broken_link = true});
      }
    }
  }

  [[nodiscard]] bool is_folder(const std::string& name) const {
    // Servers differ in how they refuse to list a file, and only a second refusal tells that from an outage.
    for (int tries = 0; tries < 2; ++tries) {
      const Fault fault = attempt(name + '/', Wants::names, [](std::string_view) { return true; }).fault;
      if (fault == Fault::missing) return false;
      if (fault == Fault::none || fault == Fault::forbidden) return true;
      send(name, Wants::size_and_time);
    }
    return false;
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
  std::string glob_;
  Connection::Login login_;
  mutable std::unique_ptr<Connection> connection_;
  mutable std::set<std::string> escaped_;  // names that are not UTF-8 on the server
  mutable std::set<std::string> growing_;
  mutable std::set<std::string> watched_;  // names with their stamps
};

}  // namespace

std::unique_ptr<Folder> open_sftp_folder(FilePattern pattern, const std::string& glob,
                                         Connection::Login login) {
  return std::make_unique<SftpFolder>(std::move(pattern), glob, std::move(login));
}

}  // namespace elek
