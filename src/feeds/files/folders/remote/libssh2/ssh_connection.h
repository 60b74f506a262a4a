#pragma once

#include <libssh2.h>

#include "base/error.h"
#include "feeds/files/folders/remote/sftp_session.h"

namespace elek {

// A session that is logged in. It never blocks, so that each wait can be interrupted.
class SshConnection {
 public:
  SshConnection(std::string server, const RemoteLogin& login, Micros silence_max);

  // Makes a call of libssh2's until it has come through, and returns its result.
  auto complete(const auto& call) {
    for (;; wait()) {
      const auto result = call();
      if constexpr (std::is_pointer_v<decltype(result)>) {
        if (result != nullptr || libssh2_session_last_errno(session()) != LIBSSH2_ERROR_EAGAIN) return result;
      } else if (result != LIBSSH2_ERROR_EAGAIN) {
        return result;
      }
    }
  }
  [[nodiscard]] LIBSSH2_SESSION* session() const { return session_.get(); }
  // With libssh2's last words, unless others are given.
  [[nodiscard]] Error outage(std::string what = {}) const;

 private:
  struct Socket {
    Socket() = default;
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket();

    int descriptor = -1;
  };

  void connect(const std::string& host, int port);
  // False if nothing has happened in that time.
  [[nodiscard]] bool wait_for(short events, Micros patience) const;
  void wait() const;
  bool log_in(const RemoteLogin& login);
  bool log_in_by_agent(const std::string& user);

  std::string server_;
  Micros silence_max_;
  Socket socket_;
  std::unique_ptr<LIBSSH2_SESSION, void (*)(LIBSSH2_SESSION*)> session_;
};

}  // namespace elek
