#pragma once

#include <cstdint>

// How a sender writes numbers and dates, and which spellings that gives two readings.
namespace elek {

// The ledger keeps the bits.
struct Doubts {
  bool points = false;  // 1.234 may be a thousand
  bool dots = false;    // 03.04.2026 may have either order

  bool operator==(const Doubts&) const = default;
  Doubts operator|(Doubts other) const { return {points || other.points, dots || other.dots}; }
  [[nodiscard]] int bits() const { return (points ? 1 : 0) + (dots ? 2 : 0); }
  static Doubts of_bits(std::int64_t bits) { return {bits % 2 != 0, bits / 2 != 0}; }
};

// What some values have shown.
struct MarksSeen {
  bool comma = false;         // 7,25 or 1.234,50
  bool point = false;         // 7.25 or 1,234.50
  bool unsure_point = false;  // 1.234, taken as written
  bool unsure_dots = false;   // 03.04.2026, taken in the usual order
  // Dates with dots that have only the usual order, or only the other.
  std::int64_t usual_dots = 0;
  std::int64_t other_dots = 0;

  MarksSeen& operator|=(const MarksSeen& other) {
    comma |= other.comma;
    point |= other.point;
    unsure_point |= other.unsure_point;
    unsure_dots |= other.unsure_dots;
    usual_dots += other.usual_dots;
    other_dots += other.other_dots;
    return *this;
  }
  // One date in the other order among many in the usual one is a slip.
  [[nodiscard]] Doubts doubts() const { return {comma, 20 * other_dots > usual_dots}; }
  // Whether a value was taken as written that these doubts give two readings.
  [[nodiscard]] bool has_taken(Doubts doubts) const {
    return (doubts.points && unsure_point) || (doubts.dots && unsure_dots);
  }
};

}  // namespace elek
