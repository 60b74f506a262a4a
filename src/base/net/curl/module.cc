#include <curl/curl.h>
#include <fmt/format.h>

#include "base/interrupt.h"
#include "base/net/certificates.h"
#include "base/net/connection.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/version.h"

namespace elek {
namespace {

using Fault = Connection::Fault;

// What curl's callbacks share.
struct Exchange {
  CURL* curl;
  const Connection::Request& request;
  Connection::Answer answer;
  bool is_ended = false;  // by `take`
  std::exception_ptr failure;
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  auto& exchange = *static_cast<Exchange*>(target);
  long status = 0;
  curl_easy_getinfo(exchange.curl, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (exchange.request.take && status < 300) {
      curl_off_t length = -1;
      curl_easy_getinfo(exchange.curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
      exchange.is_ended = !exchange.request.take({bytes, count}, length);
      return exchange.is_ended ? 0 : count;
    }
    if (exchange.answer.body.size() + count > record_bytes_max) return 0;
    exchange.answer.body.append(bytes, count);
    return count;
  } catch (...) {
    exchange.failure = std::current_exception();
    return 0;
  }
}

int watch(void* /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
          curl_off_t /*unused*/) {
  return interrupt_requested() ? 1 : 0;
}

Fault fault_of(CURLcode code) {
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT: return Fault::timed_out;
    case CURLE_WRITE_ERROR: return Fault::too_large;
    case CURLE_PEER_FAILED_VERIFICATION: return Fault::untrusted;
    default: return Fault::broken;
  }
}

class CurlConnection final : public Connection {
 public:
  CurlConnection() {
    if (!handle_) throw std::bad_alloc();
  }

  Answer send(const Request& request) override {
    Exchange exchange{handle_.get(), request};
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
    for (const std::string& header : request.headers) curl_slist_append(headers.get(), header.c_str());
    curl_easy_reset(handle_.get());
    set(CURLOPT_HTTPHEADER, headers.get());
    prepare(exchange);
    const CURLcode code = curl_easy_perform(handle_.get());
    if (exchange.failure) std::rethrow_exception(exchange.failure);
    stop_if_interrupted();
    Answer& answer = exchange.answer;
    if (code != CURLE_OK && !exchange.is_ended) {
      answer.trouble = to_lower(curl_easy_strerror(code));
      answer.fault = fault_of(code);
    }
    describe(answer);
    return std::move(answer);
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(handle_.get(), option, value); }
  void set_text(CURLoption option, const std::string& text) {
    if (!text.empty()) set(option, text.c_str());
  }

  void prepare(Exchange& exchange) {
    const Request& request = exchange.request;
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set_text(CURLOPT_URL, request.url);
    set_text(CURLOPT_CUSTOMREQUEST, request.method);
    set_text(CURLOPT_USERAGENT, fmt::format("elek/{}", version()));
    set_text(CURLOPT_CAINFO, certificate_file());
    set_text(CURLOPT_USERNAME, request.login.user);
    set_text(CURLOPT_PASSWORD, request.login.password);
    if (request.body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
      set(CURLOPT_POSTFIELDS, request.body->begin());
    }
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_FILETIME, 1L);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout / 1000));
    if (request.timeout == 0) {
      set(CURLOPT_CONNECTTIMEOUT, 30L);
      set(CURLOPT_LOW_SPEED_LIMIT, 1L);
      set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.silence_max / second));
      set(CURLOPT_BUFFERSIZE, static_cast<long>(256 * kibibyte));
    }
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, &exchange);
    set(CURLOPT_XFERINFOFUNCTION, watch);
    set(CURLOPT_NOPROGRESS, 0L);
  }

  void describe(Answer& answer) const {
    CURL* curl = handle_.get();
    const auto number = [&](CURLINFO what) {
      curl_off_t value = -1;
      curl_easy_getinfo(curl, what, &value);
      return static_cast<std::int64_t>(value);
    };
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    answer.size = number(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    long protocol = 0;
    curl_easy_getinfo(curl, CURLINFO_HTTP_VERSION, &protocol);
    answer.has_frames = protocol >= CURL_HTTP_VERSION_2_0;
    answer.retry_after = std::clamp<std::int64_t>(number(CURLINFO_RETRY_AFTER), 0, hour / second) * second;
    if (const std::int64_t time = number(CURLINFO_FILETIME_T); time >= 0) answer.modified = time * second;
    const char* redirect = nullptr;
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) answer.redirect = redirect;
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;)
      if (std::string& value = answer.headers[to_lower(header->name)];
          equal_ignoring_case(header->name, "link") && !value.empty()) {
        (value += ", ") += header->value;
      } else {
        value = header->value;
      }
  }

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

[[gnu::constructor]] void start_curl() { curl_global_init(CURL_GLOBAL_DEFAULT); }

std::unique_ptr<Connection> connect_with_curl() { return std::make_unique<CurlConnection>(); }

}  // namespace

extern "C" const HttpModule elek_module{connect_with_curl};

}  // namespace elek
