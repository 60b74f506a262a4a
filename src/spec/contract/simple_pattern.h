#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace elek {

// The usual pattern of a contract, such as ^[A-Z]{3}-\d+$: anchored at both ends, with no groups. It
// becomes a plain table of states, which spares a short text what RE2 spends on setting out.
class SimplePattern {
 public:
  // Takes RE2's syntax. Nothing if the pattern is of another kind, or too long.
  static std::optional<SimplePattern> compile(std::string_view pattern);

  // Nothing if the text is not ASCII.
  [[nodiscard]] std::optional<bool> matches(std::string_view text) const {
    std::size_t state = start;
    for (const unsigned char byte : text) state = (next_.data() + byte)[state];
    return state == not_ascii ? std::nullopt : std::optional<bool>(accepts_[state / row]);
  }

 private:
  // A state is where its row of the table begins.
  static constexpr std::size_t row = 256;
  static constexpr std::size_t not_ascii = 0;
  static constexpr std::size_t start = row;

  std::vector<std::uint16_t> next_;
  std::vector<bool> accepts_;
};

}  // namespace elek
