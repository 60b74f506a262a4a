#pragma once

#include <expected>

#include "base/net/connection.h"
#include "base/yaml/setting.h"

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
  explicit HttpClient(const Endpoint& endpoint) : endpoint_(endpoint) {}

  struct Response {
    long status;
    std::string body;
  };
  struct Failure {
    std::string what;
    bool may_pass;  // trying again at once is worth it
    Response refusal{};
  };
  // Posts JSON, and backs off and tries twice more on a fault that may pass. Only 2xx is a response.
  std::expected<Response, Failure> post(const std::string& json) { return send(endpoint_.url, &json); }
  // The same with a GET.
  std::expected<Response, Failure> request() { return send(endpoint_.url, nullptr); }
  // The same for a path below the endpoint's address.
  std::expected<Response, Failure> get(const std::string& path);

 private:
  std::expected<Response, Failure> send(const std::string& url, const std::string* json);
  std::expected<Response, Failure> send_once(const std::string& url, const std::string* json);

  const Endpoint& endpoint_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace elek
