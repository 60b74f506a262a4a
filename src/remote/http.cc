#include "remote/http.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <algorithm>
#include <thread>
#include "base/certificates.h"
#include "base/interrupt.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/version.h"

namespace elek {

namespace {

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  std::string& body = *static_cast<std::string*>(target);
  if (body.size() + count > record_bytes_max) return 0;
  body.append(bytes, count);
  return count;
}

int watch(void* /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
          curl_off_t /*unused*/) {
  return interrupt_requested() ? 1 : 0;
}
}  // namespace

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

HttpClient::HttpClient(const Endpoint& endpoint)
    : endpoint_(endpoint), handle_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = handle_.get();
  if (curl == nullptr) throw std::bad_alloc();
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("elek/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(endpoint.timeout / 1000));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!certificate_file().empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, certificate_file().c_str());
}

std::expected<HttpClient::Response, HttpClient::Failure> HttpClient::send_once(const std::string& url,
                                                                               const std::string* json) {
  CURL* curl = handle_.get();
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  curl_slist_append(headers.get(), "Expect:");
  if (!endpoint_.token.empty())
    curl_slist_append(headers.get(), ("Authorization: Bearer " + endpoint_.token).c_str());
  Response response{};
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
  if (json != nullptr) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json->c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  const CURLcode code = curl_easy_perform(curl);
  stop_if_interrupted();
  if (code != CURLE_OK)
    return std::unexpected(Failure{to_lower(curl_easy_strerror(code)),
                                   code != CURLE_OPERATION_TIMEDOUT && code != CURLE_WRITE_ERROR});
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  if (response.status / 100 == 2) return response;
  return std::unexpected(Failure{fmt::format("it answered with status {}", response.status),
                                 response.status >= 500 || response.status == 429, response});
}

std::expected<HttpClient::Response, HttpClient::Failure> HttpClient::send(const std::string& url,
                                                                          const std::string* json) {
  for (const int pause : {100, 400}) {
    if (auto answer = send_once(url, json); answer || !answer.error().may_pass) return answer;
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  }
  return send_once(url, json);
}

std::expected<HttpClient::Response, HttpClient::Failure> HttpClient::get(const std::string& path) {
  return send(endpoint_.url + (endpoint_.url.ends_with('/') ? "" : "/") + path, nullptr);
}

std::string HttpClient::escaped(std::string_view text) const {
  const std::unique_ptr<char, decltype(&curl_free)> spelt(
      curl_easy_escape(handle_.get(), std::string(text).c_str(), 0), curl_free);
  return spelt.get();
}

}  // namespace elek
