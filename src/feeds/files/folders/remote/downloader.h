#pragma once

#include "base/net/connection.h"
#include "feeds/files/folders/remote/download.h"

namespace elek {

// Gets files from a web server. Credentials go to the first origin alone.
class Downloader {
 public:
  Downloader(Connection::Login login, std::vector<std::string> headers, const DownloadLimits& limits)
      : login_(std::move(login)), headers_(std::move(headers)), limits_(limits) {}

  struct Order {
    std::string url;
    std::string name;       // for messages
    std::string condition;  // a header, or nothing
    bool wants_content = true;
    bool is_head = false;
    std::string first_url;  // if it is a later page of that
  };
  struct Download {
    // After a byte order mark and white space.
    [[nodiscard]] bool starts_with(char first) const;

    Connection::Answer answer;
    std::optional<File> content;
    std::string url;  // after redirects
  };
  // Throws an outage if the server is away, busy or failing. Any other status is an answer.
  Download get(const Order& order);
  [[nodiscard]] const DownloadLimits& limits() const { return limits_; }

 private:
  Download follow_redirects(const Order& order);
  Download ask(const Order& order, const std::string& url, bool is_first_origin);

  Connection::Login login_;
  std::vector<std::string> headers_;
  DownloadLimits limits_;
  std::unique_ptr<Connection> connection_;
  Micros not_before_ = 0;
};

}  // namespace elek
