#include "feeds/files/folders/remote/libssh2/ssh_connection.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <mutex>

#include "base/interrupt.h"
#include "base/net/url.h"
#include "base/text.h"
#include "base/unicode.h"
#include "feeds/files/folders/remote/libssh2/known_hosts.h"

namespace elek {
namespace {

LIBSSH2_SESSION* new_session() {
  static std::once_flag started;
  std::call_once(started, libssh2_init, 0);
  // With an RSA key, libssh2 1.11 overruns a small buffer if the server lists an algorithm twice, as AsyncSSH
  // does.
  const auto allocate = [](std::size_t size, void**) {
    return std::malloc(std::max<std::size_t>(size, 256));
  };
  LIBSSH2_SESSION* session = libssh2_session_init_ex(allocate, nullptr, nullptr, nullptr);
  if (session == nullptr) throw std::bad_alloc();
  libssh2_session_set_blocking(session, 0);
  return session;
}

void end_session(LIBSSH2_SESSION* session) {
  libssh2_session_set_blocking(session, 1);
  libssh2_session_set_timeout(session, 1000);
  if (libssh2_userauth_authenticated(session) != 0) libssh2_session_disconnect(session, "");
  libssh2_session_free(session);
}

void answer_with_password(const char* /*name*/, int /*size*/, const char* /*instruction*/, int /*size*/,
                          int count, const LIBSSH2_USERAUTH_KBDINT_PROMPT* /*prompts*/,
                          LIBSSH2_USERAUTH_KBDINT_RESPONSE* answers, void** password) {
  if (count != 1) return;
  answers[0].text = ::strdup(static_cast<const char*>(*password));
  answers[0].length = static_cast<unsigned>(std::strlen(answers[0].text));
}

}  // namespace

SshConnection::Socket::~Socket() {
  if (descriptor >= 0) ::close(descriptor);
}

SshConnection::SshConnection(std::string server, const RemoteLogin& login, Micros silence_max)
    : server_(std::move(server)), silence_max_(silence_max), session_(new_session(), end_session) {
  if (!login.key_file.empty() && ::access(login.key_file.c_str(), R_OK) != 0)
    throw Error(ErrorKind::usage, "the key for SFTP cannot be read", {login.key_file}, "check ssh_key");
  const auto [host, port] = HostAndPort(server_.substr(server_.rfind('/') + 1), 22);
  connect(host, port);
  libssh2_session_set_read_timeout(session(), std::max(silence_max, minute) / second);
  const KnownHosts known(session(), login.known_hosts, host, port);
  known.ask_for_known_kinds();
  if (complete([&] { return libssh2_session_handshake(session(), socket_.descriptor); }) != 0) throw outage();
  known.require_known(server_);
  if (!log_in(login))
    throw Error(ErrorKind::usage, "the server refuses the login of " + printable(login.user), {server_},
                "check the user, and password or ssh_key with its ssh_passphrase");
}

void SshConnection::connect(const std::string& host, int port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); code != 0)
    throw outage(::gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);
  int fault = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    int& descriptor = socket_.descriptor;
    if (descriptor >= 0) ::close(descriptor);
    descriptor = ::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    fault = ::connect(descriptor, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (socklen_t size = sizeof fault; fault == EINPROGRESS)
      wait_for(POLLOUT, 30 * second) ? void(::getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &fault, &size))
                                     : void(fault = ETIMEDOUT);
    constexpr int on = 1;
    if (fault == 0) return void(::setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  }
  throw outage(std::generic_category().message(fault));
}

bool SshConnection::wait_for(short events, Micros patience) const {
  pollfd watched{.fd = socket_.descriptor, .events = events};
  for (const Micros deadline = steady_now() + patience; steady_now() < deadline; stop_if_interrupted())
    if (::poll(&watched, 1, 100) > 0) return true;
  return false;
}

void SshConnection::wait() const {
  stop_if_interrupted();
  const bool sends = (libssh2_session_block_directions(session()) & LIBSSH2_SESSION_BLOCK_OUTBOUND) != 0;
  if (!wait_for(sends ? POLLOUT : POLLIN, silence_max_))
    throw Error(ErrorKind::unavailable,
                fmt::format("the server has sent nothing for {} s", silence_max_ / second), {server_},
                "run again; if the server is only slow, raise the source's timeout");
}

Error SshConnection::outage(std::string what) const {
  char* words = nullptr;
  libssh2_session_last_error(session(), &words, nullptr, 0);
  if (what.empty()) what = words;
  return {ErrorKind::unavailable,
          "SFTP failed: " + printable(to_lower(what)),
          {server_},
          "run again once the server is back"};
}

bool SshConnection::log_in_by_agent(const std::string& user) {
  const std::unique_ptr<LIBSSH2_AGENT, void (*)(LIBSSH2_AGENT*)> agent(libssh2_agent_init(session()),
                                                                       libssh2_agent_free);
  if (libssh2_agent_connect(agent.get()) != 0 || libssh2_agent_list_identities(agent.get()) != 0)
    return false;
  for (libssh2_agent_publickey* key = nullptr; libssh2_agent_get_identity(agent.get(), &key, key) == 0;)
    if (complete([&] { return libssh2_agent_userauth(agent.get(), user.c_str(), key); }) == 0) return true;
  return false;
}

bool SshConnection::log_in(const RemoteLogin& login) {
  const char* user = login.user.c_str();
  const auto size = static_cast<unsigned>(login.user.size());
  const char* listed = complete([&] { return libssh2_userauth_list(session(), user, size); });
  if (listed == nullptr && libssh2_userauth_authenticated(session()) == 0) throw outage();
  if (listed == nullptr) return true;
  const std::string ways = listed;
  const auto passes = [&](std::string_view way, const auto& call) {
    return ways.contains(way) && complete(call) == 0;
  };
  std::string password = login.password;
  *libssh2_session_abstract(session()) = password.data();
  const bool is_in =
      (!login.key_file.empty() && passes("publickey",
                                         [&] {
                                           return libssh2_userauth_publickey_fromfile_ex(
                                               session(), user, size, nullptr, login.key_file.c_str(),
                                               login.passphrase.c_str());
                                         })) ||
      (!password.empty() &&
       (passes("password",
               [&] {
                 return libssh2_userauth_password_ex(session(), user, size, password.c_str(),
                                                     static_cast<unsigned>(password.size()), nullptr);
               }) ||
        passes("keyboard-interactive",
               [&] {
                 return libssh2_userauth_keyboard_interactive_ex(session(), user, size, answer_with_password);
               }))) ||
      (ways.contains("publickey") && log_in_by_agent(login.user));
  *libssh2_session_abstract(session()) = nullptr;
  return is_in;
}

}  // namespace elek
