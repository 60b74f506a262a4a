#include "feeds/files/folders/remote/web_address.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "base/hash.h"
#include "base/security/secrets.h"
#include "base/text.h"

namespace elek {
namespace {

// Signed addresses change these each time, with the signature.
bool is_credential(std::string_view name) {
  static const RE2 signing("(?i)x-(amz|goog)-.*|expires|policy|code|s[eprtv]|spr|srt|ss|sk\\w{1,3}");
  return names_a_secret(name) || RE2::FullMatch(name, signing);
}

// `respell` gives a parameter as it is to stand, or nothing.
std::string with_parameters(const Url& url, const auto& respell) {
  std::vector<std::string> kept;
  for (const std::string_view parameter : split(url.query, '&')) {
    const std::size_t equals = parameter.find('=');
    const std::string_view name = parameter.substr(0, equals == std::string_view::npos ? 0 : equals + 1);
    kept.push_back(parameter.contains("{date}") ? std::string(parameter)
                                                : respell(name, parameter.substr(name.size())));
  }
  std::erase(kept, "");
  return fmt::format("{}{}{}{}", url.host, url.path, kept.empty() ? "" : "?", fmt::join(kept, "&"));
}

bool is_credential_before_equals(std::string_view name) {
  return !name.empty() && is_credential(name.substr(0, name.size() - 1));
}

constexpr std::size_t token_size_min = 16;

}  // namespace

std::string web_address(const Url& url) {
  return replace_all(
      fmt::format("{}://{}{}{}{}", url.scheme, url.host, url.path, url.query.empty() ? "" : "?", url.query),
      " ", "%20");
}

std::string public_web_address(const Url& url, const std::string& spelling) {
  static const RE2 variable(R"(\$\{(\w+))");
  Url masked = url;
  std::vector<std::string_view> from_variables;
  absl::string_view rest = spelling;
  for (std::string name; RE2::FindAndConsume(&rest, variable, &name);) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || *value == '\0') continue;
    from_variables.emplace_back(value);
    if (!names_a_secret(name)) continue;
    masked.path = replace_all(masked.path, value, "***");
    masked.query = replace_all(masked.query, value, "***");
  }
  return url.scheme + "://" + with_parameters(masked, [&](std::string_view name, std::string_view value) {
           if (is_credential_before_equals(name)) return std::string();
           return value.size() < token_size_min && !std::ranges::contains(from_variables, value)
                      ? fmt::format("{}{}", name, value)
                      : fmt::format("{}~{:08x}", name, static_cast<std::uint32_t>(hash_of(value)));
         });
}

std::string web_address_with_variables(const Url& url) {
  return fmt::format("{}://{}{}{}", url.scheme, url.user, url.user.empty() ? "" : "@",
                     with_parameters(url, [](std::string_view name, std::string_view value) {
                       return is_credential_before_equals(name)
                                  ? fmt::format("{}{}", name, variable_for(name.substr(0, name.size() - 1)))
                                  : fmt::format("{}{}", name, value);
                     }));
}

}  // namespace elek
