#include "feeds/files/folders/remote/downloader.h"

#include <fmt/format.h>

#include <utility>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/net/url.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/bytes/byte_stream.h"
#include "read/bytes/expansion.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

constexpr int redirects_max = 10;
constexpr int tries_max = 3;
// A longer Retry-After is left to a later run.
constexpr Micros wait_max = 30 * second;

Error asked_to_wait(const std::string& name, const std::string& what, Micros time) {
  return {ErrorKind::unavailable,
          fmt::format("the server {}asks to be left alone for {} s", what, (time + second - 1) / second),
          {name},
          "run again after that"};
}

// A server that compresses though nobody asked it to.
File inflated(File sent, const std::string& name, const DownloadLimits& limits) {
  File plain = File::temporary();
  plain.expansion_allowed = sent.expansion_allowed =
      std::max(limits.expanded_bytes, Expansion(sent).allowed());
  std::string block(256 * kibibyte, '\0');
  try {
    const auto stream = open_stream(sent, "", {});
    while (const std::size_t count = stream->read(block)) {
      stop_if_interrupted();
      plain.write(plain.size(), {block.data(), count});
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    if (error.fault() == Fault::past_a_limit)
      throw Error(ErrorKind::usage, error.what(), {name}, error.hint());
    throw Error(ErrorKind::unavailable, fmt::format("the download broke off: {}", error.what()), {name},
                "run again");
  }
  return plain;
}

}  // namespace

Downloader::Download Downloader::ask(const Order& order, const std::string& url, bool is_first_origin) {
  if (!connection_) connection_ = open_connection();
  Download download{.url = url};
  std::optional<DownloadCopy> copy;
  if (order.wants_content) copy.emplace(order.name, limits_);
  Connection::Request request{.url = url,
                              .method = order.is_head ? "HEAD" : "",
                              .silence_max = limits_.silence,
                              .take = [&](std::string_view bytes, std::int64_t announced) {
                                if (copy) copy->append(bytes, announced);
                                return order.wants_content;
                              }};
  if (is_first_origin) {
    request.login = login_;
    request.headers = headers_;
  }
  if (!order.condition.empty()) request.headers.push_back(order.condition);
  download.answer = connection_->send(request);
  const Connection::Answer& answer = download.answer;
  if (answer.fault == Connection::Fault::untrusted)
    throw Error(ErrorKind::usage, "the server's certificate is not trusted, or is for another name",
                {order.name}, "if it has an authority of its own, name that in SSL_CERT_FILE");
  if (answer.fault != Connection::Fault::none)
    throw Error(
        ErrorKind::unavailable,
        (answer.status == 0 ? "the server does not answer: " : "the download broke off: ") + answer.trouble,
        {order.name},
        answer.fault == Connection::Fault::timed_out
            ? "run again; if the server is only slow, raise the source's timeout"
            : "");
  if (copy && answer.status / 100 == 2) download.content = std::move(copy->file);
  return download;
}

Downloader::Download Downloader::follow_redirects(const Order& order) {
  const Url first = Url::parse(order.first_url.empty() ? order.url : order.first_url).value_or(Url{});
  Url last = first;
  std::string address = order.url;
  for (int count = 0;; ++count) {
    const Url next = Url::parse(address).value_or(Url{});
    if (count > redirects_max)
      throw Error(ErrorKind::usage, "the server redirects without end", {order.name},
                  "it may want a login, so check the headers");
    if (next.scheme != "https" && (next.scheme != "http" || last.scheme == "https"))
      throw Error(ErrorKind::usage,
                  fmt::format("the server redirects to {}://{}, and elek never goes on to a less safe scheme",
                              printable(next.scheme), printable(next.host)),
                  {order.name}, "name the final address");
    last = next;
    Download download = ask(order, address, equal_ignoring_case(next.host, first.host));
    if (download.answer.status == 304 || download.answer.redirect.empty()) return download;
    address = download.answer.redirect;
  }
}

bool Downloader::Download::starts_with(char first) const {
  return content && trim(replace_all(content->text(256), byte_order_mark, "")).starts_with(first);
}

Downloader::Download Downloader::get(const Order& order) {
  if (steady_now() < not_before_) throw asked_to_wait(order.name, "", not_before_ - steady_now());
  const Micros deadline = steady_now() + wait_max;
  for (int tries = 1;; ++tries) {
    Download download = follow_redirects(order);
    const Connection::Answer& answer = download.answer;
    if (answer.status != 408 && answer.status != 429 && answer.status < 500) {
      if (download.content && !answer.header("content-encoding").empty() && is_compressed(*download.content))
        download.content = inflated(*std::move(download.content), order.name, limits_);
      return download;
    }
    const std::string what = fmt::format("answered with status {}", answer.status);
    if (answer.retry_after == 0)
      throw Error(ErrorKind::unavailable, "the server " + what, {order.name}, "run again once it is back");
    not_before_ = steady_now() + answer.retry_after;
    if (tries == tries_max || not_before_ > deadline)
      throw asked_to_wait(order.name, what + ", and ", answer.retry_after);
    pause_for(answer.retry_after);
  }
}

}  // namespace elek
