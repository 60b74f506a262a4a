#pragma once

#include "base/io/file.h"
#include "base/net/connection.h"

namespace elek {

// Gets files from a web server. Credentials go to the first origin alone.
class Downloader {
 public:
  Downloader(Connection::Login login, std::vector<std::string> headers)
      : login_(std::move(login)), headers_(std::move(headers)) {}

  struct Order {
    std::string url;
    std::string name;       // for messages
    std::string condition;  // a header, or nothing
    bool wants_content = true;
  };
  struct Download {
    Connection::Answer answer;
    std::optional<File> content;
  };
  // Throws an outage if the server is away, busy or failing. Any other status is an answer.
  Download get(const Order& order);

 private:
  Download follow_redirects(const Order& order);
  Download ask(const Order& order, const std::string& url, bool is_first_origin);

  Connection::Login login_;
  std::vector<std::string> headers_;
  std::unique_ptr<Connection> connection_;
  Micros not_before_ = 0;
};

}  // namespace elek
