#include "feeds/database/address.h"

#include <fmt/format.h>

#include <fstream>

#include <optional>
#include <utility>
#include "base/net/url.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::database {
namespace {

std::optional<Address::System> system_of(std::string_view scheme) {
  if (scheme == "postgresql" || scheme == "postgres") return Address::System::postgres;
  if (scheme == "mysql" || scheme == "mariadb") return Address::System::mysql;
  return std::nullopt;
}

}  // namespace

Address Address::parse(const std::string& text, const std::filesystem::path& folder, const Place& place) {
  const auto refuse = [&](const char* why) {
    return Error(ErrorKind::usage, why, place,
                 "write postgresql://user@host:port/database, the same with mysql://, or the name of a "
                 "SQLite or DuckDB file; "
                 "percent-encode a password, or give it in PGPASSWORD or MYSQL_PWD");
  };
  if (!text.contains("://")) {
    if (text.empty() || without_passwords(text) != text || text.contains("dbname="))
      throw refuse("this is no database's URL");
    const std::string path = std::filesystem::absolute(folder / text).lexically_normal();
    return {System::file, path, printable(text), text};
  }
  const std::optional<Url> url = Url::parse(text);
  if (!url) throw refuse("the database's URL is malformed");
  const std::optional<System> system = system_of(url->scheme);
  if (!system) throw refuse("elek reads no database of this kind");
  Address address{.system = *system,
                  .url = text,
                  .user = percent_decoded(url->user),
                  .password = percent_decoded(url->password),
                  .host = url->host,
                  .database = percent_decoded(url->path.empty() ? "" : url->path.substr(1))};
  address.without_password = fmt::format("{}://{}{}{}{}", url->scheme, url->user,
                                         url->user.empty() ? "" : "@", url->host, url->path);
  address.name = printable(address.without_password);
  char separator = '?';
  for (const std::string_view option : split(url->query, '&')) {
    if (option.empty()) continue;
    const std::string key = percent_decoded(option.substr(0, option.find('=')));
    address.options[key] = percent_decoded(option.substr(std::min(option.find('='), option.size() - 1) + 1));
    if (key == "password") address.password = address.options[key];
    if (!key.contains("password") && !key.contains("secret"))
      address.without_password += std::exchange(separator, '&') + std::string(option);
  }
  return address;
}

bool Address::is_one(const std::string& text) {
  if (text.contains("://")) return system_of(to_lower(text.substr(0, text.find("://")))).has_value();
  std::string start(16, '\0');
  if (std::error_code ignored; std::filesystem::is_regular_file(text, ignored))
    std::ifstream(text).read(start.data(), std::ssize(start));
  return start.starts_with("SQLite format 3") || (start.substr(8, 4) == "DUCK" && start.ends_with('\0'));
}

std::vector<std::string> name_parts(std::string_view name) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (quote == 0 && (c == '"' || c == '`') && parts.back().empty()) {
      quote = c;
    } else if (quote != 0 && c == quote && !name.substr(at + 1).starts_with(quote)) {
      quote = 0;
    } else if (quote == 0 && c == '.') {
      parts.emplace_back();
    } else {
      parts.back() += c == quote ? name[++at] : c;
    }
  }
  return parts;
}

}  // namespace elek::database
