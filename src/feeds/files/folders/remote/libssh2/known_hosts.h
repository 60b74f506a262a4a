#pragma once

#include <libssh2.h>

#include <memory>
#include <string>

namespace elek {

// What OpenSSH's file says of one server.
class KnownHosts {
 public:
  KnownHosts(LIBSSH2_SESSION* session, std::string file, std::string host, int port);

  // Before the handshake: a server has keys of several kinds, and the file may have only one.
  void ask_for_known_kinds() const;
  // After it. Throws a usage Error with the command that adds the key.
  void require_known(const std::string& server) const;

 private:
  LIBSSH2_SESSION* session_;
  std::string file_;
  std::string host_;
  int port_;
  std::unique_ptr<LIBSSH2_KNOWNHOSTS, void (*)(LIBSSH2_KNOWNHOSTS*)> hosts_;
};

}  // namespace elek
