#pragma once

#include <algorithm>
#include <string_view>

#include "read/text_cutter.h"

namespace elek {

// Takes the first line off a text, and gives it without its end, or any mark that joining files has left.
inline std::string_view take_line(std::string_view& text) {
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  std::string_view line(text.begin(), std::ranges::find_if(text, is_line_end));
  text.remove_prefix(
      std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  return line;
}

inline std::string_view unpadded(std::string_view field) {
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  return field.substr(0, field.find_last_not_of(' ') + 1);
}

// A line of UTF-8, which is read from left to right by the places of its characters.
class FixedLine {
 public:
  explicit FixedLine(std::string_view text, bool is_ascii = false)
      : characters(is_ascii ? text.size()
                            : static_cast<std::size_t>(std::ranges::count_if(text, starts_a_character))),
        text_(text) {}

  // As much of that stretch as the line has.
  std::string_view take(std::size_t start, std::size_t end) {
    const std::size_t first = offset_of(start);
    return text_.substr(first, offset_of(end) - first);
  }

  const std::size_t characters;

 private:
  static bool starts_a_character(char byte) { return (byte & 0xc0) != 0x80; }

  std::size_t offset_of(std::size_t place) {
    if (characters == text_.size()) return std::min(place, characters);
    for (; place_ < place && offset_ < text_.size(); ++place_)
      offset_ = static_cast<std::size_t>(
          std::find_if(text_.begin() + offset_ + 1, text_.end(), starts_a_character) - text_.begin());
    return offset_;
  }

  std::string_view text_;
  std::size_t place_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace elek
