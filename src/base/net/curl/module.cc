#include <curl/curl.h>
#include <fmt/format.h>
#include <cstdlib>
#include <cstring>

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
      exchange.is_ended = !exchange.request.take({bytes, count});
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

int judge_host_key(CURL* /*curl*/, const curl_khkey* /*known*/, const curl_khkey* found, curl_khmatch match,
                   void* target) {
  if (match == CURLKHMATCH_OK) return CURLKHSTAT_FINE;
  Connection::Answer& answer = static_cast<Exchange*>(target)->answer;
  answer.fault = match == CURLKHMATCH_MISMATCH ? Fault::changed_host_key : Fault::unknown_host_key;
  answer.host_key.assign(found->key, found->len);
  return CURLKHSTAT_REJECT;
}

Fault fault_of(CURLcode code) {
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT: return Fault::timed_out;
    case CURLE_WRITE_ERROR: return Fault::too_large;
    case CURLE_PEER_FAILED_VERIFICATION: return Fault::untrusted;
    case CURLE_LOGIN_DENIED: return Fault::login_refused;
    case CURLE_REMOTE_ACCESS_DENIED: return Fault::forbidden;
    case CURLE_REMOTE_FILE_NOT_FOUND: return Fault::missing;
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
      if (answer.fault == Fault::none) answer.fault = fault_of(code);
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
    set(CURLOPT_PROTOCOLS_STR, request.login.known_hosts.empty() ? "http,https" : "sftp");
    set_text(CURLOPT_URL, request.url);
    set_text(CURLOPT_CUSTOMREQUEST, request.method);
    set_text(CURLOPT_USERAGENT, fmt::format("elek/{}", version()));
    set_text(CURLOPT_CAINFO, certificate_file());
    set_text(CURLOPT_USERNAME, request.login.user);
    set_text(CURLOPT_PASSWORD, request.login.password);
    set_text(CURLOPT_SSH_PRIVATE_KEYFILE, request.login.key_file);
    set_text(CURLOPT_KEYPASSWD, request.login.passphrase);
    set_text(CURLOPT_SSH_KNOWNHOSTS, request.login.known_hosts);
    set(CURLOPT_SSH_KEYFUNCTION, judge_host_key);
    set(CURLOPT_SSH_KEYDATA, &exchange);
    if (request.body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
      set(CURLOPT_POSTFIELDS, request.body->begin());
    }
    if (request.wants == Request::Wants::size_and_time) set(CURLOPT_NOBODY, 1L);
    if (request.wants == Request::Wants::names) set(CURLOPT_DIRLISTONLY, 1L);
    set(CURLOPT_FILETIME, 1L);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout / 1000));
    if (request.timeout == 0) {
      set(CURLOPT_CONNECTTIMEOUT, 30L);
      set(CURLOPT_LOW_SPEED_LIMIT, 1L);
      set(CURLOPT_LOW_SPEED_TIME, 60L);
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
      answer.headers[to_lower(header->name)] = header->value;
  }

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

// With an RSA key, libssh2 1.11 overruns a small buffer if the server lists an algorithm twice, as AsyncSSH
// does.
void* allocate_with_room(std::size_t size) { return std::malloc(std::max<std::size_t>(size, 256)); }

[[gnu::constructor]] void start_curl() {
  curl_global_init_mem(CURL_GLOBAL_DEFAULT, allocate_with_room, std::free, std::realloc, ::strdup,
                       std::calloc);
}

std::unique_ptr<Connection> connect_with_curl() { return std::make_unique<CurlConnection>(); }

}  // namespace

extern "C" const HttpModule elek_module{connect_with_curl};

}  // namespace elek
