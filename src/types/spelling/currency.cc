#include "types/spelling/currency.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace elek {
namespace {

// The longest that fits, as "$" also ends "US$".
std::size_t sign_size(std::string_view text, std::span<const std::string> signs, bool at_end) {
  std::size_t longest = 0;
  for (const std::string& sign : signs)
    if (sign.size() < text.size() &&
        equal_ignoring_case(text.substr(at_end ? text.size() - sign.size() : 0, sign.size()), sign))
      longest = std::max(longest, sign.size());
  return longest;
}

}  // namespace

std::optional<std::string> without_currency(std::string_view text, std::span<const std::string> signs) {
  // Accountants write a negative amount so.
  if (text.size() > 2 && text.front() == '(' && text.back() == ')' && text[1] != '(')
    return without_currency(trim(text.substr(1, text.size() - 2)), signs)
        .transform([](const std::string& amount) { return '(' + amount + ')'; });
  std::string_view minus;
  for (const std::string_view known : {"-", "+", "−"})
    if (text.starts_with(known)) minus = known;
  text.remove_prefix(minus.size());
  const std::size_t before = sign_size(text, signs, false);
  text = trim(text.substr(before));
  const std::size_t after = sign_size(text, signs, true);
  if (before + after == 0) return std::nullopt;
  return std::string(minus).append(trim(text.substr(0, text.size() - after)));
}

std::string_view currency_beside(std::string_view text) {
  // Each bad number comes here, and few have a digit at all.
  if (std::ranges::none_of(text, is_digit)) return {};
  static const std::string sign =
      R"([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|KRW|SGD|HKD|RUB|kr\.?|zł|Kč|Ft|TL)";
  static const RE2 amount("[-+−]?(" + sign + R"()?[\s\x{a0}]*[-−]?[.,]?\d[\d.,'\s\x{a0}\x{202f}]*()" + sign +
                          ")?");
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  absl::string_view before;
  absl::string_view after;
  if (!RE2::FullMatch(text, amount, &before, &after)) return {};
  return before.empty() ? after : before;
}

}  // namespace elek
