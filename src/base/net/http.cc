#include "base/net/http.h"

#include <fmt/format.h>
#include <algorithm>
#include <thread>
#include "base/io/module.h"
#include "base/json.h"
#include "base/text.h"

namespace elek {

Endpoint Endpoint::read(const Setting& setting, std::initializer_list<std::string_view> other_keys) {
  const bool is_map = setting.shape() == Setting::Shape::map;
  std::vector<std::string_view> keys{"url", "timeout", "token", "token_env"};
  keys.insert(keys.end(), other_keys);
  if (is_map) setting.allow_only(keys);
  const Setting& url = is_map ? setting.at("url") : setting;
  Endpoint endpoint{url.text()};
  if (!endpoint.url.starts_with("http://") && !endpoint.url.starts_with("https://"))
    url.fail("the address must start with http:// or https://");
  if (!is_map) return endpoint;
  if (const Setting* timeout = setting.find("timeout"))
    endpoint.timeout = std::max<Micros>(timeout->duration(), 1000);
  if (const Setting* token = setting.find("token")) endpoint.token = token->text();
  if (const Setting* name = setting.find("token_env")) {
    const char* value = std::getenv(name->text().c_str());
    if (value == nullptr) name->fail("this environment variable is not set");
    endpoint.token = value;
  }
  endpoint.token = std::string(trim(endpoint.token));
  if (endpoint.token.find_first_of("\r\n") != std::string::npos)
    setting.fail("the token has a line break in it");
  return endpoint;
}

std::unique_ptr<Connection> open_connection() { return module<HttpModule>().connect(); }

std::expected<HttpClient::Response, HttpClient::Failure> HttpClient::send_once(const std::string& url,
                                                                               const std::string* json) {
  Connection::Request request{
      .url = url, .headers = {"Content-Type: application/json"}, .timeout = endpoint_.timeout};
  if (!endpoint_.token.empty()) request.headers.push_back("Authorization: Bearer " + endpoint_.token);
  if (json != nullptr) request.body = *json;
  Connection::Answer answer = connection_->send(request);
  using enum Connection::Fault;
  if (answer.fault != none)
    return std::unexpected(Failure{answer.trouble, answer.fault != timed_out && answer.fault != too_large});
  Response response{answer.status, is_nested_too_deeply(answer.body) ? "" : std::move(answer.body)};
  if (answer.status / 100 == 2) return response;
  return std::unexpected(Failure{fmt::format("it answered with status {}", answer.status),
                                 answer.status >= 500 || answer.status == 429, response});
}

std::expected<HttpClient::Response, HttpClient::Failure> HttpClient::send(const std::string& url,
                                                                          const std::string* json) {
  try {
    if (!connection_) connection_ = open_connection();
  } catch (const Error& error) {
    return std::unexpected(Failure{error.describe(), false});
  }
  for (const int pause : {100, 400}) {
    if (auto answer = send_once(url, json); answer || !answer.error().may_pass) return answer;
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  }
  return send_once(url, json);
}

std::expected<HttpClient::Response, HttpClient::Failure> HttpClient::get(const std::string& path) {
  return send(endpoint_.url + (endpoint_.url.ends_with('/') ? "" : "/") + path, nullptr);
}

}  // namespace elek
