// Small helpers for ASCII text and for messages.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace elek {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
// Removes white space at both ends, no-break spaces included.
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Whether a part of a text has no letter or digit joined to it, as "ann@x.org" has in "jo.ann@x.org".
bool stands_alone(std::string_view text, std::size_t start, std::size_t size);
// Whether the word stands alone somewhere in the text.
bool has_word(std::string_view text, std::string_view word);

// Orders runs of digits by their value, so that part-9 comes before part-10.
std::strong_ordering compare_names(std::string_view a, std::string_view b);

// The known word that `word` is likely a misspelling of.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> known);
// `did you mean "x"?` if a known word is near, else the list of known words.
std::string suggest(std::string_view word, std::span<const std::string_view> known);

// 1234567 as "1,234,567".
std::string grouped(std::int64_t number);
// "1 row", "2 rows".
std::string counted(std::int64_t number, std::string_view singular, std::string_view plural = {});

// Sixteen bytes as 123e4567-e89b-12d3-a456-426614174000.
std::string uuid_text(std::string_view bytes);
// The other way, in any letter case, with or without its hyphens, or in braces.
std::optional<std::string> uuid_bytes(std::string_view text);
// \x00ff, as PostgreSQL spells bytes.
std::string bytes_text(std::string_view bytes);
// The text with any password in a URL or connection string masked.
std::string without_passwords(std::string text);
// The text as one word of a shell command.
std::string shell_word(std::string_view text);
// In a list such as "a, b".
inline bool is_listed(const std::string& name, const std::string& list) {
  return (", " + list + ',').contains(", " + name + ',');
}

}  // namespace elek
