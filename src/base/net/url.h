#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace elek {

// scheme://user:password@host/path?query, with its percent escapes still in place.
struct Url {
  // Nothing if part of a password might be taken for something else, as when it has a plain @ or /.
  static std::optional<Url> parse(std::string_view text);

  std::string scheme;  // in lower case
  std::string user;
  std::string password;
  std::string host;  // with its port
  std::string path;
  std::string query;
};

// Of "host", "host:22" or "[::1]:22".
struct HostAndPort {
  HostAndPort(const std::string& address, int usual_port);

  std::string host;  // without brackets
  int port;
};

std::string percent_decoded(std::string_view text);
// All but letters, digits and -._~/
std::string percent_encoded(std::string_view text);
// The same, and / too: text as one part of a path.
std::string url_escaped(std::string_view text);

}  // namespace elek
