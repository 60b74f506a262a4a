#include "judge/forgotten/likeness.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "read/bytes/byte_stream.h"

namespace elek {
namespace {

constexpr bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

// Takes exactly so many digits off the text, or all if `count` is 0.
std::optional<char32_t> take_number(std::string_view& text, int base, std::size_t count) {
  if (text.size() < count) return std::nullopt;
  std::uint32_t number = 0;
  const auto [end, fault] =
      std::from_chars(text.begin(), count != 0 ? text.begin() + count : text.end(), number, base);
  const auto taken = static_cast<std::size_t>(end - text.begin());
  if (fault != std::errc() || (count != 0 && taken != count)) return std::nullopt;
  text.remove_prefix(taken);
  return number;
}

bool take_start(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::optional<std::string> take_json_escape(std::string_view& text) {
  auto point = take_number(text, 16, 4);
  if (point && *point >= 0xd800 && *point < 0xdc00 && take_start(text, "\\u"))
    point = take_number(text, 16, 4).transform([&](char32_t low) -> char32_t {
      return 0x10000 + ((*point - 0xd800) << 10U) + (low - 0xdc00);
    });
  return point.transform(utf8_of);
}

std::optional<std::string> take_entity(std::string_view& text) {
  constexpr auto named = std::to_array<std::pair<std::string_view, const char*>>({{"amp;", "&"},
                                                                                  {"quot;", "\""},
                                                                                  {"apos;", "'"},
                                                                                  {"lt;", "<"},
                                                                                  {"gt;", ">"},
                                                                                  {"nbsp;", " "},
                                                                                  {"auml;", "ä"},
                                                                                  {"ouml;", "ö"},
                                                                                  {"uuml;", "ü"},
                                                                                  {"Auml;", "Ä"},
                                                                                  {"Ouml;", "Ö"},
                                                                                  {"Uuml;", "Ü"},
                                                                                  {"szlig;", "ß"},
                                                                                  {"eacute;", "é"},
                                                                                  {"egrave;", "è"},
                                                                                  {"ntilde;", "ñ"},
                                                                                  {"ccedil;", "ç"},
                                                                                  {"Eacute;", "É"}});
  for (const auto& [name, character] : named)
    if (take_start(text, name)) return character;
  if (!take_start(text, "#")) return std::nullopt;
  const int base = take_start(text, "x") ? 16 : 10;
  const auto point = take_number(text, base, 0);
  return point && take_start(text, ";") ? point.transform(utf8_of) : std::nullopt;
}

// What the escape at the start of the text stands for. \n and \t stay, or CORP\nina would be CORP\tina.
std::optional<std::string> take_escape(std::string_view& text) {
  if (take_start(text, "\\u")) return take_json_escape(text);
  if (take_start(text, "\\x") || take_start(text, "%"))
    return take_number(text, 16, 2).transform([](char32_t byte) {
      return std::string(1, static_cast<char>(byte));
    });
  if (take_start(text, "&")) return take_entity(text);
  if (take_start(text, "\"\"")) return "\"";
  if (text.size() < 2 || text[0] != '\\' || !std::string_view("\\/\"'`*_[]<>&|#!~").contains(text[1]))
    return std::nullopt;
  std::string character(1, text[1]);
  text.remove_prefix(2);
  return character;
}

// UTF-16 has a NUL beside each Latin letter.
std::string without_escapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::string_view rest = text;
    const auto meant = std::string_view("\\%&\"").contains(text[0]) ? take_escape(rest) : std::nullopt;
    meant ? plain += * meant : plain += text[0];
    text = meant ? rest : text.substr(1);
  }
  std::erase(plain, '\0');
  return plain;
}

// By byte, less 128. The five bytes that it lacks are taken as in Latin-1.
const std::array<std::string, 128>& windows_characters() {
  static const auto characters = [] {
    std::array<std::string, 128> all;
    for (char32_t byte = 128; byte < 256; ++byte) {
      const std::string character = to_utf8(std::string(1, static_cast<char>(byte)), "windows-1252");
      all[byte - 128] = character.size() > 1 ? character : utf8_of(byte);
    }
    return all;
  }();
  return characters;
}

// The size of the character at the start of the text, or 0 if that is no UTF-8.
std::size_t character_size(std::string_view text) {
  for (std::size_t size = 1; size <= std::min(text.size(), 4UZ); ++size)
    if (is_utf8(text.substr(0, size))) return size;
  return 0;
}

std::string in_utf8(std::string_view text) {
  std::string converted;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    converted +=
        size != 0 ? text.substr(0, size) : windows_characters()[static_cast<unsigned char>(text[0]) - 128];
    text.remove_prefix(std::max(size, 1UZ));
  }
  return converted;
}

// JÃ¶rn is Jörn. Only a run of characters whose bytes in windows-1252 are UTF-8 changes.
std::string without_second_encoding(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    const auto is_high = [](char c) { return (c & 0x80) != 0; };
    const auto end = is_high(text[0]) ? std::ranges::find_if_not(text, is_high) : text.begin() + 1;
    const std::string_view run(text.begin(), end);
    text = {end, text.end()};
    std::string bytes;
    for (std::string_view rest = run; run.size() >= 4 && !rest.empty();) {
      const auto* known = std::ranges::find(windows_characters(), rest.substr(0, character_size(rest)));
      bytes += known != windows_characters().end()
                   ? static_cast<char>(128 + (known - windows_characters().begin()))
                   : '\xff';
      rest.remove_prefix(character_size(rest));
    }
    mended += !bytes.empty() && is_utf8(bytes) ? bytes : run;
  }
  return mended;
}

bool is_a_code(std::string_view text) {
  constexpr std::size_t size_min = 8;
  if (text.size() < size_min ||
      !std::ranges::all_of(text, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }))
    return false;
  // A name such as JohnSmith84 has its digits at its end, and a UUID or a hash only the letters up to f.
  const std::size_t digit = text.find_first_of("0123456789");
  return digit != std::string_view::npos && std::ranges::any_of(text.substr(digit), is_letter) &&
         std::ranges::any_of(text.substr(1), is_capital) &&
         std::ranges::any_of(text, [](char c) { return c >= 'a' && c <= 'z'; }) &&
         std::ranges::any_of(text, [](char c) { return is_letter(c) && to_lower(c) > 'f'; });
}

}  // namespace

std::string plain_text(std::string_view text) {
  // JSON within JSON has each escape twice.
  std::string plain = without_escapes(without_escapes(text));
  if (is_ascii(plain)) return plain;
  return without_second_encoding(is_utf8(plain) ? plain : in_utf8(plain));
}

std::string_view likeness(std::string_view text, std::string& spare) {
  const bool is_plain = std::ranges::none_of(
      text, [](char c) { return c <= 0 || c == '\\' || c == '%' || c == '&' || c == '"'; });
  if (!is_plain) text = spare = plain_text(text);
  text = trim(text);
  if ((is_plain && std::ranges::none_of(text, is_capital)) || is_a_code(text)) return text;
  return spare = fold(text);
}

std::set<std::string> readings_of(std::string_view record, const std::string& encoding) {
  std::set<std::string> readings{std::string(record), plain_text(record)};
  if (const std::string bytes = without_escapes(record); !is_utf8(bytes))
    for (const std::string& other :
         {encoding, std::string("windows-1250"), std::string("windows-1251"), std::string("windows-1254"),
          std::string("macintosh"), std::string("cp850"), std::string("cp932"), std::string("gb18030")})
      if (const std::string text = other.empty() ? bytes : to_utf8(bytes, other); is_utf8(text))
        readings.insert(plain_text(text));
  for (const std::string& reading : std::set(readings))
    if (is_utf8(reading)) readings.insert(fold(reading));
  return readings;
}

std::set<std::string> spellings_of(std::string_view text) {
  constexpr std::size_t spellings_max = 1000;
  const std::string lower = change_case(compose(trim(plain_text(text))), false);
  std::set<std::string> cases{""};
  for (std::string_view rest = lower; !rest.empty();) {
    const std::size_t end = rest.find_first_of(" .-_@'+");
    const std::string word(rest.substr(0, end == std::string_view::npos ? end : end + 1));
    rest.remove_prefix(word.size());
    const std::size_t first = std::max(character_size(word), 1UZ);
    for (const std::string& start : std::exchange(cases, {})) {
      cases.insert(start + word);
      if (cases.size() < spellings_max)
        cases.insert({start + change_case(word, true),
                      start + change_case(word.substr(0, first), true) + word.substr(first)});
    }
  }
  std::set<std::string> spellings{std::string(text)};
  if (is_a_code(text)) return spellings;
  cases.insert({lower, change_case(lower, true)});
  for (const std::string& each : cases) spellings.insert({each, decompose(each), each + ' ', ' ' + each});
  return spellings;
}

Rarity rarity_of(std::string_view text) {
  const bool is_number = text.find_first_not_of("0123456789.-: ") == std::string_view::npos;
  if (text.size() < (is_number ? 11 : 6)) return Rarity::common;
  return text.contains('@') ? Rarity::address : Rarity::distinctive;
}

}  // namespace elek
