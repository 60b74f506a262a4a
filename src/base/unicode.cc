#include "base/unicode.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include <array>
#include "base/buffer.h"
#include "base/text.h"

namespace elek {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

std::string transform(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(bytes_of(text), std::ssize(text), &mapped,
                                 static_cast<utf8proc_option_t>(options));  // NOLINT(*EnumCastOutOfRange)
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (size < 0) return std::string(text);
  return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(size)};
}

// Controls move a terminal's cursor, and the direction overrides reorder what follows them.
bool is_unsafe(utf8proc_int32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (; text.size() >= sizeof bits; text.remove_prefix(sizeof bits))
    bits |= load<std::uint64_t>(text.begin());
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return (bits & 0x8080'8080'8080'8080) == 0;
}

std::size_t character_count(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string compose(std::string_view text) { return transform(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE); }

std::string decompose(std::string_view text) { return transform(text, UTF8PROC_STABLE | UTF8PROC_DECOMPOSE); }

std::string utf8_of(char32_t point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto code = static_cast<utf8proc_int32_t>(point);
  return {bytes.begin(),
          bytes.begin() + (utf8proc_codepoint_valid(code) ? utf8proc_encode_char(code, bytes.data()) : 0)};
}

std::string fold(std::string_view text) {
  if (is_ascii(text)) return to_lower(text);
  std::string folded = transform(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
  return replace_all(replace_all(std::move(folded), "i\u0307", "i"), "ı", "i");
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
    const std::string_view character = text.substr(0, size > 0 ? static_cast<std::size_t>(size) : 1);
    text.remove_prefix(character.size());
    if (size > 0 && !is_unsafe(code)) {
      shown += character;
    } else if (character == "\n") {
      shown += "\\n";
    } else if (character == "\t") {
      shown += "\\t";
    } else {
      for (const char byte : character) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return shown;
}

std::string unescaped(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned char byte = 0;
    if (text.starts_with("\\n") || text.starts_with("\\t")) {
      bytes += text[1] == 'n' ? '\n' : '\t';
      text.remove_prefix(2);
    } else if (text.size() >= 4 && text.starts_with("\\x") &&
               std::from_chars(text.begin() + 2, text.begin() + 4, byte, 16).ptr == text.begin() + 4) {
      bytes += static_cast<char>(byte);
      text.remove_prefix(4);
    } else {
      bytes += text.front();
      text.remove_prefix(1);
    }
  }
  return bytes;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t shown_max = 80;
  const std::string masked = without_passwords(std::string(text.substr(0, 10 * shown_max)));
  text = masked;
  if (text.size() <= shown_max) return '"' + printable(text) + '"';
  std::size_t end = shown_max;
  while (end > shown_max - 3 && is_continuation(text[end])) --end;
  return '"' + printable(text.substr(0, end)) + "...\"";
}

std::string change_case(std::string_view text, bool upper) {
  std::string changed;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
    if (size <= 0) return changed.append(text);
    constexpr utf8proc_int32_t sharp_s = 0xdf;  // utf8proc gives it a capital, and Unicode does not
    if (point != sharp_s) point = upper ? utf8proc_toupper(point) : utf8proc_tolower(point);
    std::array<utf8proc_uint8_t, 4> bytes{};
    changed.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
    text.remove_prefix(static_cast<std::size_t>(size));
  }
  return changed;
}

}  // namespace elek
