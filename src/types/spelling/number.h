#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "types/spelling/habits.h"
#include "types/spelling/reading.h"

namespace elek {

enum class DecimalMark : std::uint8_t {
  undeclared,  // 1.234 is taken as written; 1,234 has two readings
  in_doubt,    // the file may use decimal commas, so 1.234 has two readings too
  point,
  comma,
};

// Reads trimmed text as an integer, decimal or real, exactly or not at all.
Parsed parse_number(std::string_view text, Type type, DecimalMark mark, MarksSeen& seen);

// Whether the text is a number such as 4.00638E+12, whose last digits before the point are not written.
bool is_shortened(std::string_view text);

// Whether the text is like 007 or 038.9. A month or an hour may have a zero before it, and be a number.
inline bool is_padded_code(std::string_view text) {
  return text.size() > 2 && text[0] == '0' && is_digit(text[1]) && is_digit(text[2]);
}

// A plainly spelt number times ten to the `scale`, rounded down and kept within 10^38. For limits,
// which may be finer or larger than their column.
struct Scaled {
  Int128 floor;
  bool exact;
};
std::optional<Scaled> scale_number(std::string_view text, int scale);

// Whether the text is a number by JSON's grammar.
bool is_json_number(std::string_view text);
// One spelling for each value of a JSON number: 1.50 and 15e-1 are 1.5.
std::string canonical_number(std::string_view text);

Parsed parse_boolean(std::string_view text);

}  // namespace elek
