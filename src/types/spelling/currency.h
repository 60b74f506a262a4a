#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace elek {

// "-$5" and "7.50 USD" as "-5" and "7.50", if their signs are listed. Nothing if there is no such sign.
std::optional<std::string> without_currency(std::string_view text, std::span<const std::string> signs);

// What stands before or after a number and looks like a currency, such as "R$" or "EUR"; else empty.
std::string_view currency_beside(std::string_view text);

}  // namespace elek
