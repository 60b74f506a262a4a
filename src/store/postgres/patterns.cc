#include "store/postgres/patterns.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::postgres {
namespace {

[[noreturn]] void refuse_pattern(std::string_view what) {
  throw Error(ErrorKind::usage,
              fmt::format("in PostgreSQL, {} would not mean the same in a regular expression", what), {},
              "write it another way, or compute it in the table's derive");
}

std::string translate_escape(char letter, bool in_brackets) {
  const char lower = to_lower(letter);
  const std::string_view members = lower == 'd'   ? "0-9"
                                   : lower == 'w' ? "0-9A-Za-z_"
                                   : lower == 's' ? R"(\t\n\f\r )"
                                                  : "";
  if (!members.empty() && !in_brackets) return fmt::format("[{}{}]", letter == lower ? "" : "^", members);
  if (!members.empty() && letter == lower) return std::string(members);
  if (letter == 'z') return "\\Z";
  if ((is_letter(letter) || is_digit(letter)) && !std::string_view("Afnrtv").contains(letter))
    refuse_pattern(std::string{'\\', letter});
  return {'\\', letter};
}

}  // namespace

std::string translate_pattern(std::string_view pattern) {
  std::string result = "(";
  if (pattern.starts_with("(?i)")) {
    result = "(?i)(";
    pattern.remove_prefix(4);
  }
  bool in_brackets = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    if (rest[0] == '\\') {
      result += translate_escape(pattern[++at], in_brackets);
    } else if (in_brackets) {
      if (rest.starts_with("[:")) refuse_pattern("a class such as [:alpha:]");
      in_brackets = rest[0] != ']' || result.ends_with('[') || result.ends_with("[^");
      result += rest[0];
    } else {
      // The first such quantifier would decide for all the others.
      if (rest.size() > 1 && rest[1] == '?' && std::string_view("*+?}").contains(rest[0]))
        refuse_pattern("a lazy quantifier such as *?");
      if (rest.starts_with("(?") && !rest.starts_with("(?:")) refuse_pattern(in_quotes(rest.substr(0, 3)));
      in_brackets = rest[0] == '[';
      result += rest[0] == '.' ? R"([^\n])" : rest.substr(0, 1);
    }
  }
  return result + ')';
}

std::string translate_replacement(std::string_view replacement) {
  std::string result(replacement);
  for (std::size_t at = result.find('\\'); at != std::string::npos; at = result.find('\\', at + 2)) {
    if (result[at + 1] == '9') refuse_pattern("\\9");
    if (is_digit(result[at + 1])) ++result[at + 1];
  }
  return result;
}

}  // namespace elek::postgres
