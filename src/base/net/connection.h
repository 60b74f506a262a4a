// One request at a time, over HTTP. It follows no redirect, and tries nothing twice.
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
  };

  struct Request {
    std::string url;
    std::string method;                // GET if it is empty
    std::vector<std::string> headers;  // "Name: value"
    std::optional<std::string_view> body;
    Login login;
    Micros timeout = 0;  // of the whole. With 0 it ends only once `silence_max` has brought no byte.
    Micros silence_max = minute;
    // Gets the content in place of the answer's `body`, unless the status is no success. False ends it. It is
    // also given the length that the server has announced, or -1.
    std::function<bool(std::string_view, std::int64_t)> take;
  };

  enum class Fault : std::uint8_t {
    none,
    broken,
    timed_out,
    too_large,
    untrusted,  // the certificate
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
  static constexpr std::string_view purpose = "HTTP";

  std::unique_ptr<Connection> (*connect)();
};

}  // namespace elek
