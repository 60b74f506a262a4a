#include "types/expr/tokens.h"
#include <algorithm>
#include <array>
#include "base/text.h"

namespace elek {

namespace {

bool in_word(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t read_quoted(std::string_view rest, Token& token) {
  const char quote = rest[0];
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == quote && !rest.substr(at + 1).starts_with(quote)) {
      token.kind = quote == '\'' ? Token::Kind::text : Token::Kind::quoted_name;
      return at + 1;
    }
    if (rest[at] == quote) ++at;
    token.text += rest[at];
  }
  token.kind = Token::Kind::unclosed;
  return rest.size();
}

std::size_t read_unquoted(std::string_view rest, Token& token) {
  constexpr std::array<std::string_view, 7> pairs{"<=", ">=", "<>", "!=", "==", "||", "::"};
  std::size_t size = std::ranges::contains(pairs, rest.substr(0, 2)) ? 2 : 1;
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    token.kind = Token::Kind::number;
    const auto signs_exponent = [&] {
      return (rest[size] == '-' || rest[size] == '+') && to_lower(rest[size - 1]) == 'e';
    };
    while (size < rest.size() && (in_word(rest[size]) || rest[size] == '.' || signs_exponent())) ++size;
  } else if (in_word(rest[0])) {
    token.kind = Token::Kind::word;
    while (size < rest.size() && in_word(rest[size])) ++size;
  }
  token.text = rest.substr(0, size);
  return size;
}
}  // namespace

bool Token::is(std::string_view spelling) const {
  return (kind == Kind::word || kind == Kind::sign) && equal_ignoring_case(text, spelling);
}

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; (at = source.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const std::string_view rest = source.substr(at);
    if (rest.starts_with("--") || rest.starts_with("/*")) {
      const std::string_view closer = rest[0] == '-' ? "\n" : "*/";
      at += std::min(rest.find(closer, 2), rest.size()) + closer.size();
      continue;
    }
    Token& token = tokens.emplace_back(Token::Kind::sign, "", at);
    at += std::string_view("'\"`").contains(rest[0]) ? read_quoted(rest, token) : read_unquoted(rest, token);
  }
  tokens.emplace_back(Token::Kind::end, "", source.size());
  return tokens;
}

}  // namespace elek
