#include "types/secrecy.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

bool opens_a_quote(std::string_view text, std::size_t at) {
  return (text[at] == '"' || text[at] == '\'') &&
         (at == 0 || std::string_view(" ([{=:,").contains(text[at - 1]));
}

// A value may have quotes of its own. The end of the text if nothing closes the quote.
std::size_t end_of_quote(std::string_view text, std::size_t start) {
  int depth = 1;
  for (std::size_t at = start + 1; at < text.size(); ++at) {
    if (text[at] != text[start]) continue;
    if (at + 1 == text.size() || std::string_view(" )]}:;,.?\"'").contains(text[at + 1])) {
      if (at + 1 < text.size() && text[at + 1] == text[start] && depth == 1) continue;
      if (--depth == 0) return at;
    } else if (opens_a_quote(text, at)) {
      ++depth;
    }
  }
  return text.size();
}

}  // namespace

std::string shown(std::string_view text, Secrecy secrecy) {
  return secrecy == Secrecy::none ? in_quotes(text) : std::string(masked_text);
}

std::string shown_name(std::string_view name, Secrecy secrecy) {
  constexpr std::ptrdiff_t digits_max = 4;
  constexpr std::size_t size_max = 64;
  if (secrecy == Secrecy::none) return in_quotes(name);
  const bool may_be_a_value = name.find_first_of("@\"'") != std::string_view::npos ||
                              name.size() > size_max || std::ranges::count_if(name, is_digit) > digits_max;
  return may_be_a_value ? std::string(masked_text) : printable(name);
}

std::string without_quoted(std::string_view message,
                           const std::function<bool(std::string_view)>& is_harmless) {
  std::string result;
  for (std::size_t at = 0; at < message.size(); ++at) {
    if (!opens_a_quote(message, at)) {
      result += message[at];
      continue;
    }
    const std::size_t end = end_of_quote(message, at);
    result +=
        is_harmless(message.substr(at + 1, end - at - 1)) ? message.substr(at, end + 1 - at) : masked_text;
    at = end;
  }
  return result;
}

}  // namespace elek
