#include "base/net/url.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>
#include <cstdlib>

#include "base/text.h"

namespace elek {

std::optional<Url> Url::parse(std::string_view text) {
  static const RE2 form(
      R"(([A-Za-z][\w+.-]*)://(?:([^:@/?]*)(?::([^@/?]*))?@)?((?:(?:\[[^\]]*\]|[^:@/?,\[]*)(?::\d*)?,?)*)(/[^?]*)?(?:\?(.*))?)",
      RE2::Latin1);
  Url url;
  if (!RE2::FullMatch(text, form, &url.scheme, &url.user, &url.password, &url.host, &url.path, &url.query))
    return std::nullopt;
  url.scheme = to_lower(url.scheme);
  const bool may_be_cut_in_a_password = !url.scheme.starts_with("http") && url.path.contains('@') &&
                                        (url.host.contains(':') || !url.password.empty());
  return may_be_cut_in_a_password ? std::nullopt : std::optional(url);
}

HostAndPort::HostAndPort(const std::string& address, int usual_port) : port(usual_port) {
  const std::size_t colon = address.ends_with(']') ? std::string::npos : address.rfind(':');
  host = address.substr(0, colon);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  if (colon != std::string::npos) port = static_cast<int>(std::strtol(&address[colon + 1], nullptr, 10));
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const std::string_view digits = text.substr(at + 1, 2);
    const bool is_escape = text[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text)
    encoded += is_letter(c) || is_digit(c) || std::string_view("-._~/").contains(c)
                   ? std::string(1, c)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return encoded;
}

std::string url_escaped(std::string_view text) { return replace_all(percent_encoded(text), "/", "%2F"); }

}  // namespace elek
