#include "spec/contract/simple_pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <string>

namespace elek {
namespace {

struct Piece {
  std::string character;  // a pattern for one
  int least = 1;
  int most = 1;
  bool endless = false;
};

std::optional<Piece> take_piece(std::string_view& rest) {
  static const RE2 character(
      R"((\[(?:\\.|[^\\\[\]])+\]|\\[dDwW[:punct:]]|[^\\^$.|?*+(){}\[\]\x{80}-\x{10ffff}]))");
  static const RE2 sign(R"(([?*+]))");
  static const RE2 exactly(R"(\{(0|[1-9]\d?)\})");
  static const RE2 at_least(R"(\{(0|[1-9]\d?),\})");
  static const RE2 between(R"(\{(0|[1-9]\d?),(0|[1-9]\d?)\})");
  Piece piece;
  if (!RE2::Consume(&rest, character, &piece.character) || piece.character == "[^]") return std::nullopt;
  if (char given = 0; RE2::Consume(&rest, sign, &given)) {
    piece.least = given == '+' ? 1 : 0;
    piece.endless = given != '?';
  } else if (RE2::Consume(&rest, exactly, &piece.least)) {
    piece.most = piece.least;
  } else if (RE2::Consume(&rest, at_least, &piece.least)) {
    piece.most = std::max(piece.least, 1);
    piece.endless = true;
  } else {
    RE2::Consume(&rest, between, &piece.least, &piece.most);
  }
  return piece;
}

// Bit n of a word stands for having passed the pattern's nth character.
struct Places {
  // A carry runs from the lowest place through each stretch of optional ones.
  [[nodiscard]] std::uint64_t skip_optional(std::uint64_t places) const {
    const std::uint64_t entered = (places << 1U) & optional;
    return places | entered | (((entered + optional) ^ optional) & optional);
  }
  [[nodiscard]] std::uint64_t after(std::uint64_t places, std::size_t byte) const {
    return skip_optional(((places << 1U) | (places & repeating)) & accepting[byte]);
  }

  std::array<std::uint64_t, 128> accepting{};
  std::uint64_t repeating = 0;
  std::uint64_t optional = 0;
  std::uint64_t last = 1;
};

std::optional<Places> places_of(std::string_view pattern) {
  if (!pattern.starts_with('^')) return std::nullopt;
  Places made;
  for (pattern.remove_prefix(1); pattern != "$";) {
    const auto piece = take_piece(pattern);
    if (!piece) return std::nullopt;
    std::uint64_t places = 0;
    for (int count = 0; count < piece->most; ++count) {
      made.last <<= 1U;
      places |= made.last;
      if (count >= piece->least) made.optional |= made.last;
    }
    if (made.last == 0) return std::nullopt;
    if (piece->endless) made.repeating |= made.last;
    // RE2 says what a class means.
    const RE2 character(piece->character, RE2::Quiet);
    if (!character.ok()) return std::nullopt;
    for (std::size_t byte = 0; byte < made.accepting.size(); ++byte)
      if (RE2::FullMatch(std::string(1, static_cast<char>(byte)), character)) made.accepting[byte] |= places;
  }
  return made;
}

}  // namespace

std::optional<SimplePattern> SimplePattern::compile(std::string_view pattern) {
  const auto places = places_of(pattern);
  if (!places) return std::nullopt;
  constexpr std::size_t states_max = 100;
  std::vector<std::uint64_t> states{0, places->skip_optional(1)};
  SimplePattern made;
  made.accepts_.push_back(false);
  for (std::size_t state = 1; state < states.size(); ++state) {
    if (states.size() > states_max) return std::nullopt;
    made.accepts_.push_back((states[state] & places->last) != 0);
    made.next_.resize((state + 1) * row, not_ascii);
    for (std::size_t byte = 0; byte < places->accepting.size(); ++byte) {
      const std::uint64_t next = places->after(states[state], byte);
      const auto number =
          static_cast<std::size_t>(std::find(states.begin() + 1, states.end(), next) - states.begin());
      if (number == states.size()) states.push_back(next);
      made.next_[(state * row) + byte] = static_cast<std::uint16_t>(number * row);
    }
  }
  return made;
}

}  // namespace elek
