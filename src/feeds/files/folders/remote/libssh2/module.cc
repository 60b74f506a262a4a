#include <fmt/format.h>
#include <libssh2_sftp.h>

#include <utility>
#include "base/interrupt.h"
#include "base/text.h"
#include "feeds/files/folders/remote/libssh2/ssh_connection.h"

namespace elek {
namespace {

using Entry = SftpSession::Entry;

Entry entry_of(std::string name, const LIBSSH2_SFTP_ATTRIBUTES& attributes) {
  const auto has = [&](unsigned long flag) { return (attributes.flags & flag) != 0; };
  Entry entry{
      .name = std::move(name),
      .size = has(LIBSSH2_SFTP_ATTR_SIZE) ? static_cast<std::int64_t>(attributes.filesize) : -1,
      .modified = has(LIBSSH2_SFTP_ATTR_ACMODTIME) ? static_cast<Micros>(attributes.mtime) * second : 0};
  const unsigned long type =
      has(LIBSSH2_SFTP_ATTR_PERMISSIONS) ? attributes.permissions & LIBSSH2_SFTP_S_IFMT : 0;
  if (type == LIBSSH2_SFTP_S_IFDIR) entry.kind = Entry::Kind::folder;
  if (type == LIBSSH2_SFTP_S_IFREG) entry.kind = Entry::Kind::file;
  return entry;
}

class Libssh2Session final : public SftpSession {
 public:
  Libssh2Session(const std::string& server, const RemoteLogin& login, Micros silence_max)
      : ssh_(server, login, silence_max),
        sftp_(ssh_.complete([&] { return libssh2_sftp_init(ssh_.session()); })) {
    if (sftp_ == nullptr) throw ssh_.outage();
  }
  Libssh2Session(const Libssh2Session&) = delete;
  Libssh2Session& operator=(const Libssh2Session&) = delete;
  ~Libssh2Session() override {
    libssh2_session_set_blocking(ssh_.session(), 1);
    libssh2_session_set_timeout(ssh_.session(), 1000);
    if (handle_ != nullptr) libssh2_sftp_close_handle(handle_);
    libssh2_sftp_shutdown(sftp_);
  }

  Refusal list(const std::string& folder, std::vector<Entry>& entries) override {
    constexpr std::int64_t names_max = 2'000'000;
    if (!open(folder, LIBSSH2_SFTP_OPENDIR)) return refusal();
    std::array<char, 4096> name{};
    for (LIBSSH2_SFTP_ATTRIBUTES attributes{};; attributes = {}) {
      const int size = ssh_.complete([&] {
        return libssh2_sftp_readdir_ex(handle_, name.data(), name.size(), nullptr, 0, &attributes);
      });
      if (size <= 0) return close(size);
      if (std::ssize(entries) == names_max)
        throw Error(ErrorKind::usage,
                    fmt::format("the folder has more than the limit of {} names", grouped(names_max)), {},
                    "have old files moved out of it");
      entries.push_back(entry_of({name.data(), static_cast<std::size_t>(size)}, attributes));
    }
  }

  Refusal examine(const std::string& path, Entry& entry) override {
    LIBSSH2_SFTP_ATTRIBUTES attributes{};
    if (ssh_.complete([&] {
          return libssh2_sftp_stat_ex(sftp_, path.c_str(), size_of(path), LIBSSH2_SFTP_STAT, &attributes);
        }) != 0)
      return refusal();
    entry = entry_of(entry.name, attributes);
    return Refusal::none;
  }

  Refusal download(const std::string& path, const std::function<void(std::string_view)>& take) override {
    if (!open(path, LIBSSH2_SFTP_OPENFILE)) return refusal();
    // libssh2 asks ahead for four times as much, so a small file starts with little.
    for (std::string block(16 * kibibyte, '\0');; stop_if_interrupted()) {
      const auto size = ssh_.complete([&] { return libssh2_sftp_read(handle_, block.data(), block.size()); });
      if (size <= 0) return close(size);
      take({block.data(), static_cast<std::size_t>(size)});
      if (std::cmp_greater_equal(size, 16 * kibibyte))
        block.resize(std::min(2 * block.size(), 512 * kibibyte));
    }
  }

  std::string home() override {
    std::array<char, 4096> path{};
    const int size = ssh_.complete([&] {
      return libssh2_sftp_symlink_ex(sftp_, ".", 1, path.data(), path.size(), LIBSSH2_SFTP_REALPATH);
    });
    if (size < 0) throw ssh_.outage();
    return {path.data(), static_cast<std::size_t>(size)};
  }

 private:
  static unsigned size_of(const std::string& path) { return static_cast<unsigned>(path.size()); }

  bool open(const std::string& path, int what) {
    close_handle();
    handle_ = ssh_.complete([&] {
      return libssh2_sftp_open_ex(sftp_, path.c_str(), size_of(path),
                                  what == LIBSSH2_SFTP_OPENFILE ? LIBSSH2_FXF_READ : 0, 0, what);
    });
    return handle_ != nullptr;
  }

  // `last` is the result of the handle's last read.
  Refusal close(std::int64_t last) {
    const Refusal found = last < 0 ? refusal() : Refusal::none;
    close_handle();
    return found;
  }

  void close_handle() {
    if (handle_ != nullptr) ssh_.complete([&] { return libssh2_sftp_close_handle(handle_); });
    handle_ = nullptr;
  }

  // Of the call that has just failed. Throws if the server gave no such reason.
  [[nodiscard]] Refusal refusal() const {
    if (libssh2_session_last_errno(ssh_.session()) != LIBSSH2_ERROR_SFTP_PROTOCOL) throw ssh_.outage();
    switch (const unsigned long status = libssh2_sftp_last_error(sftp_)) {
      case LIBSSH2_FX_NO_SUCH_FILE:
      case LIBSSH2_FX_NO_SUCH_PATH:
      case LIBSSH2_FX_NOT_A_DIRECTORY:
      case LIBSSH2_FX_LINK_LOOP: return Refusal::missing;
      case LIBSSH2_FX_PERMISSION_DENIED: return Refusal::forbidden;
      default:
        throw Error(ErrorKind::unavailable,
                    fmt::format("SFTP failed: the server answered with status {}", status), {}, "run again",
                    Fault::refused);
    }
  }

  SshConnection ssh_;
  LIBSSH2_SFTP* sftp_;
  LIBSSH2_SFTP_HANDLE* handle_ = nullptr;
};

std::unique_ptr<SftpSession> connect_with_libssh2(const std::string& server, const RemoteLogin& login,
                                                  Micros silence_max) {
  return std::make_unique<Libssh2Session>(server, login, silence_max);
}

}  // namespace

extern "C" const SftpModule elek_module{connect_with_libssh2};

}  // namespace elek
