#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace elek {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);
// The number of code points in valid UTF-8.
std::size_t character_count(std::string_view text);

// Normal form C: "e" and a combining accent become "é". Invalid UTF-8 comes back unchanged.
std::string compose(std::string_view text);
// Normal form D, the other way.
std::string decompose(std::string_view text);
// Empty if it is no character.
std::string utf8_of(char32_t point);
// A form that is equal for texts that differ only in letter case or composition. The Turkish İ and
// ı fold to i, since a file does not say which language changed its case.
std::string fold(std::string_view text);

// Each character by Unicode's one-to-one mapping, whatever the language.
std::string change_case(std::string_view text, bool upper);

// Text that is safe on a terminal and in JSON: control characters and invalid bytes become escapes.
std::string printable(std::string_view text);
// Undoes `printable`, unless the text had such escapes of its own.
std::string unescaped(std::string_view text);
// A user's value for a message: printable, in quotes, and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace elek
