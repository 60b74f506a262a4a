#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace elek {

struct Token {
  enum class Kind : std::uint8_t { word, quoted_name, number, text, sign, unclosed, end };
  Kind kind;
  std::string text;  // without its quotes
  std::size_t offset;

  // Whether it is this sign, or this word in any letter case.
  [[nodiscard]] bool is(std::string_view spelling) const;
};

// Splits an expression or a query, and leaves out its comments. The last token is the end.
std::vector<Token> tokenize(std::string_view source);

}  // namespace elek
