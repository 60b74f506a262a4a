// Passes over text with the widest vectors that the processor has, chosen when the program runs.
// All of them read up to 64 bytes past the text, which a Buffer allows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace elek::simd {

struct Oddities {
  bool non_ascii;
  bool nul;
};

// Sets one bit in `marks` for each delimiter, quote, CR and LF. `marks` has size / 64 + 1 words.
Oddities mark_csv(std::string_view text, char delimiter, std::uint64_t* marks);

// LF, CR LF and a lone CR each end one line.
std::size_t count_line_ends(std::string_view text);

}  // namespace elek::simd
