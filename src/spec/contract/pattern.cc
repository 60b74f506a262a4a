#include "spec/contract/pattern.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>

#include "base/text.h"
#include "spec/contract/simple_pattern.h"
#include "types/spelling/moment.h"

namespace elek {
namespace {

// ECMA's \s and its complement, which RE2 would keep to ASCII.
constexpr std::string_view spaces =
    R"(\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff})";
constexpr std::string_view non_spaces =
    R"(\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e})"
    R"(\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff})";

std::optional<unsigned> take_code_unit(std::string_view& rest) {
  unsigned unit = 0;
  if (rest.size() < 6 || !rest.starts_with("\\u") ||
      std::from_chars(rest.begin() + 2, rest.begin() + 6, unit, 16).ptr != rest.begin() + 6)
    return std::nullopt;
  rest.remove_prefix(6);
  return unit;
}

// `rest` starts with a backslash and one more character.
std::expected<std::string, std::string> take_escape(std::string_view& rest, bool in_class) {
  if (auto code = take_code_unit(rest)) {
    if (*code >= 0xd800 && *code < 0xdc00)
      if (const auto low = take_code_unit(rest)) code = 0x10000 + ((*code - 0xd800) << 10U) + (*low - 0xdc00);
    return fmt::format("\\x{{{:x}}}", *code);
  }
  const char letter = rest[1];
  rest.remove_prefix(2);
  if (letter == 's' || letter == 'S')
    return fmt::format(fmt::runtime(in_class ? "{}" : "[{}]"), letter == 's' ? spaces : non_spaces);
  if (letter == 'b' && in_class) return "\\x08";
  if (letter == 'c' && !rest.empty() && is_letter(rest[0])) {
    const int control = rest[0] % 32;
    rest.remove_prefix(1);
    return fmt::format("\\x{:02x}", control);
  }
  if ((letter >= '1' && letter <= '9') || letter == 'k') return std::unexpected("it refers back to a group");
  if (static_cast<unsigned char>(letter) >= 0x80) return std::string{letter};
  return std::string{'\\', letter};
}

std::expected<std::string, std::string> to_re2(std::string_view rest) {
  std::string out;
  bool in_class = false;
  const auto take = [&](std::string_view from, std::string_view to) {
    if (!rest.starts_with(from)) return false;
    rest.remove_prefix(from.size());
    out += to;
    return true;
  };
  while (!rest.empty()) {
    if (rest.size() > 1 && rest[0] == '\\') {
      auto escape = take_escape(rest, in_class);
      if (!escape) return escape;
      out += *escape;
    } else if (in_class) {
      in_class = rest[0] != ']';
      if (!take("[", "\\[")) take(rest.substr(0, 1), rest.substr(0, 1));
    } else if (std::ranges::any_of(std::array{"(?=", "(?!", "(?<=", "(?<!"},
                                   [&](const char* open) { return rest.starts_with(open); })) {
      return std::unexpected("it looks ahead or behind");
    } else if (!take("[^]", "(?s:.)") && !take("[]", R"([^\x00-\x{10ffff}])") &&
               !take(".", R"([^\n\r\x{2028}\x{2029}])")) {
      in_class = rest[0] == '[';
      take(rest.substr(0, 1), rest.substr(0, 1));
    }
  }
  return out;
}

TextTest is_address(int family) {
  return [family](std::string_view text) {
    std::array<unsigned char, sizeof(in6_addr)> address{};
    return ::inet_pton(family, std::string(text).c_str(), address.data()) == 1;
  };
}

TextTest is_moment(Kind kind) {
  return [kind](std::string_view text) {
    const Parsed parsed = parse_moment(text, kind, {});
    return parsed && !parsed->repaired;
  };
}

}  // namespace

std::expected<TextTest, std::string> compile_pattern(std::string_view pattern) {
  const auto translated = to_re2(pattern);
  if (!translated) return std::unexpected(translated.error());
  auto compiled = std::make_shared<const RE2>(*translated, RE2::Quiet);
  if (!compiled->ok()) return std::unexpected(compiled->error().substr(0, compiled->error().find(':')));
  return
      [compiled = std::move(compiled), simple = SimplePattern::compile(*translated)](std::string_view text) {
        if (const auto known = simple ? simple->matches(text) : std::nullopt) return *known;
        return compiled->Match(text, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
      };
}

std::optional<TextTest> string_format(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> patterns{{
      {"email",
       R"re(^[^\s@"(),:;<>.]+(\.[^\s@"(),:;<>.]+)*@[\pL\pN]([\pL\pN-]*[\pL\pN])?(\.[\pL\pN]([\pL\pN-]*[\pL\pN])?)+$)re"},
      {"uuid", "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"},
      {"uri", R"(^[a-zA-Z][a-zA-Z0-9+.-]*:[^\s<>"{}|\\^`]+$)"},
      {"hostname", R"((?i)^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*\.?$)"},
      {"byte", "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"},
      {"password", ""},  // these two say how a text is used, and any text fits
      {"binary", ""},
  }};
  const std::string lowered = name == "url" ? "uri" : to_lower(name);
  for (const auto& [format, pattern] : patterns)
    if (format == lowered) return compile_pattern(pattern).value();
  if (lowered == "ipv4") return is_address(AF_INET);
  if (lowered == "ipv6") return is_address(AF_INET6);
  if (lowered == "date") return is_moment(Kind::date);
  if (lowered == "time") return is_moment(Kind::time);
  if (lowered == "date-time") return is_moment(Kind::timestamp);
  return std::nullopt;
}

}  // namespace elek
