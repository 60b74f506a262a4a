#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include "base/unicode.h"

namespace elek {
namespace {

constexpr std::array<std::string_view, 8> spaces{" ",      "\t",     "\r",     "\n",
                                                 "\u00a0", "\u2009", "\u202f", "\u3000"};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (to_lower(letter) == to_lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// Takes the digits at the front of `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = to_lower(c);
  return lowered;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return to_lower(x) == to_lower(y); });
}

std::string_view trim(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7f'; };
  for (std::size_t size = 0; size != text.size();) {
    if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) break;
    size = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

bool stands_alone(std::string_view text, std::size_t start, std::size_t size) {
  const auto at = [&](std::size_t index) { return index < text.size() ? text[index] : ' '; };
  const auto is_of_a_word = [](char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; };
  const auto is_joined = [&](char next, char beyond) {
    return is_of_a_word(next) || (std::string_view("._-+@").contains(next) && is_of_a_word(beyond));
  };
  // An escape such as \n ends no word.
  return (!is_joined(at(start - 1), at(start - 2)) || at(start - 2) == '\\') &&
         !is_joined(at(start + size), at(start + size + 1));
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1))
    if (stands_alone(text, at, word.size())) return true;
  return false;
}

std::strong_ordering compare_names(std::string_view a, std::string_view b) {
  const std::strong_ordering plain = a <=> b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return x.size() == y.size() ? x <=> y : x.size() <=> y.size();
    } else {
      if (a[0] != b[0]) return a <=> b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() == b.size() ? plain : a.size() <=> b.size();
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> known) {
  if (known.empty() || word.empty() || word.size() > 100) return std::nullopt;
  const auto distance = [&](std::string_view candidate) { return edit_distance(word, candidate); };
  const std::string_view best = *std::ranges::min_element(known, {}, distance);
  if (distance(best) > std::max<std::size_t>(2, word.size() / 5)) return std::nullopt;
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string_view> known) {
  if (known.empty()) return "there are none";
  if (const auto near = nearest(word, known)) return fmt::format("did you mean \"{}\"?", *near);
  const auto shown = known.first(std::min<std::size_t>(known.size(), 50));
  return fmt::format("choose from {}{}", fmt::join(shown, ", "), shown.size() < known.size() ? ", ..." : "");
}

std::string grouped(std::int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(std::int64_t number, std::string_view singular, std::string_view plural) {
  if (number == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", grouped(number), singular)
                        : fmt::format("{} {}", grouped(number), plural);
}

std::string uuid_text(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at)
    text += fmt::format("{}{:02x}", at == 4 || at == 6 || at == 8 || at == 10 ? "-" : "",
                        static_cast<unsigned char>(bytes[at]));
  return text;
}

std::optional<std::string> uuid_bytes(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  const bool has_hyphens = text.size() == 36;
  if (!has_hyphens && text.size() != 32) return std::nullopt;
  std::string bytes;
  for (const char* at = text.begin(); at != text.end(); at += 2) {
    if (has_hyphens && bytes.size() >= 4 && bytes.size() <= 10 && bytes.size() % 2 == 0 && *at++ != '-')
      return std::nullopt;
    std::uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// A password may hold any sign, so all up to the word's last @ goes. A path has lost the second slash.
std::string without_passwords(std::string text) {
  if (text.contains('@')) {
    static const RE2 login(R"((\w:/+[^\s/:@]*:)\S*@)", RE2::Latin1);
    RE2::GlobalReplace(&text, login, R"(\1***@)");
  }
  if (text.contains('=')) {
    static const RE2 parameter(
        R"((?i)(\b(?:ssl)?password=|[?&](?:pwd|\w*token|\w*secret|sig|x-amz-signature)=)('[^']*'|[^\s&"]+))",
        RE2::Latin1);
    RE2::GlobalReplace(&text, parameter, R"(\1***)");
  }
  return text;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("_-./:=+,@").contains(c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  // A terminal is shown escapes for some characters, and only this kind of quote reads them back.
  if (printable(text) != text)
    return "$'" + printable(replace_all(replace_all(std::string(text), "\\", "\\\\"), "'", "\\'")) + '\'';
  return '\'' + replace_all(std::string(text), "'", "'\\''") + '\'';
}

std::string bytes_text(std::string_view bytes) {
  std::string text = "\\x";
  for (const char byte : bytes)
    fmt::format_to(std::back_inserter(text), "{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace elek
