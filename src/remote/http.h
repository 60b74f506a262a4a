#pragma once

#include <expected>
#include <memory>
#include "base/setting.h"

namespace elek {

// Where to send requests. The address and token may be secret, so no message repeats them.
struct Endpoint {
  std::string url;
  std::string token;
  Micros timeout = 5 * second;

  // An address, or a map with `url` and optionally `timeout`, and `token` or `token_env`.
  static Endpoint read(const Setting& setting, std::initializer_list<std::string_view> other_keys = {});
};

// Keeps its connection between requests.
class HttpClient {
 public:
  explicit HttpClient(const Endpoint& endpoint);

  struct Failure {
    std::string what;
    bool may_pass;  // trying again at once is worth it
  };
  struct Response {
    long status;
    std::string body;
  };
  // Posts JSON, and backs off and tries twice more on a fault that may pass. Only 2xx is a response.
  std::expected<Response, Failure> post(const std::string& json);

 private:
  std::expected<Response, Failure> post_once(const std::string& json);

  const Endpoint& endpoint_;
  std::shared_ptr<void> handle_;
};

}  // namespace elek
