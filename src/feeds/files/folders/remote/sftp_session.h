// The port for SFTP. Only `download` opens a file, as some servers hand each out once.
#pragma once

#include <memory>

#include "feeds/files/folders/remote/download.h"

namespace elek {

struct RemoteLogin {
  std::string user;
  std::string password;
  std::string key_file;  // these three are for SSH
  std::string passphrase;
  std::string known_hosts;
};

// A broken connection is an outage. Paths are the server's own bytes.
class SftpSession {
 public:
  struct Entry {
    enum class Kind : std::uint8_t { unknown, file, folder };  // a listing does not follow links

    std::string name;
    Kind kind = Kind::unknown;
    std::int64_t size = -1;
    Micros modified = 0;
  };
  enum class Refusal : std::uint8_t { none, missing, forbidden };

  virtual ~SftpSession() = default;
  virtual Refusal list(const std::string& folder, std::vector<Entry>& entries) = 0;
  virtual Refusal examine(const std::string& path, Entry& entry) = 0;
  virtual Refusal download(const std::string& path, const std::function<void(std::string_view)>& take) = 0;
  virtual std::string home() = 0;
};

struct SftpModule {
  static constexpr std::string_view name = "sftp";
  static constexpr std::string_view purpose = "SFTP";

  // `server` is sftp://host:port. An unknown host key or a refused login is a usage Error.
  std::unique_ptr<SftpSession> (*connect)(const std::string& server, const RemoteLogin& login,
                                          Micros silence_max);
};

}  // namespace elek
