// One request at a time, over HTTP or SFTP. It follows no redirect, and tries nothing twice.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time/calendar.h"

namespace elek {

class Connection {
 public:
  struct Login {
    std::string user;
    std::string password;
    std::string key_file;  // these three are for SSH
    std::string passphrase;
    std::string known_hosts;
  };

  struct Request {
    enum class Wants : std::uint8_t { content, size_and_time, names };

    std::string url;
    std::string method;                // GET if it is empty
    std::vector<std::string> headers;  // "Name: value"
    std::optional<std::string_view> body;
    Login login;
    Wants wants = Wants::content;
    Micros timeout = 0;  // of the whole. With 0 it ends only once a minute has brought no byte.
    // Gets the content in place of the answer's `body`, unless the status is no success. False ends it.
    std::function<bool(std::string_view)> take;
  };

  enum class Fault : std::uint8_t {
    none,
    broken,
    timed_out,
    too_large,
    untrusted,  // the certificate
    unknown_host_key,
    changed_host_key,
    login_refused,
    forbidden,
    missing,
  };

  struct Answer {
    Fault fault = Fault::none;
    std::string trouble;  // the fault in words, with no address
    long status = 0;
    std::string body;
    std::map<std::string, std::string> headers;  // by their names in lower case
    std::string redirect;                        // a whole address
    Micros retry_after = 0;
    std::optional<Micros> modified;
    std::int64_t size = -1;
    bool has_frames = false;  // as from HTTP/2 on, so that a body cannot end early unseen
    std::string host_key;     // of a server that is not trusted

    [[nodiscard]] std::string header(const std::string& name) const {
      return headers.contains(name) ? headers.at(name) : "";
    }
  };

  virtual ~Connection() = default;
  virtual Answer send(const Request& request) = 0;
};

std::unique_ptr<Connection> open_connection();

struct HttpModule {
  static constexpr std::string_view name = "http";
  static constexpr std::string_view purpose = "HTTP and SFTP";

  std::unique_ptr<Connection> (*connect)();
};

}  // namespace elek
