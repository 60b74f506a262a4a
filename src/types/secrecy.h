// What may be said of a column's values outside the store.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace elek {

// Each level hides what the one before it hides.
enum class Secrecy : std::uint8_t {
  none,
  values,  // the table has a classified column, whose value may have slipped into this one
  sums,    // the column is classified itself
};

inline constexpr std::string_view masked_text = "(masked)";

// A text of the data for a message: in quotes, or masked.
std::string shown(std::string_view text, Secrecy secrecy);
// The same for the name of a column that the contract lacks. It is masked if it may be a value, and else has
// no quotes, so that `without_quoted` leaves it.
std::string shown_name(std::string_view name, Secrecy secrecy);
// Masks all that stands in single or double quotes, except what `is_harmless`.
std::string without_quoted(std::string_view message,
                           const std::function<bool(std::string_view)>& is_harmless);

}  // namespace elek
