#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace elek {

// How large some numbers are, to within a fifth, without their signs and zeros.
struct Magnitudes {
  // A bin is a float's exponent and the first two bits of its fraction. Stores keep bins, so this must never
  // change.
  static constexpr unsigned dropped_bits = 21;
  static int bin_of(double number) {
    return static_cast<int>(
        std::bit_cast<std::uint32_t>(static_cast<float>(std::clamp(std::abs(number), 1e-37, 1e38))) >>
        dropped_bits);
  }
  static double middle_of(int bin);

  void add(int bin, double weight);
  void add(const Magnitudes& more);
  // Keeps their shares, and lets them count for no more than so many.
  void shrink_to(double most);

  [[nodiscard]] bool has(int bin) const {
    return bin >= first && bin - first < std::ssize(counts) &&
           counts[static_cast<std::size_t>(bin - first)] != 0;
  }
  [[nodiscard]] double count() const;
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] double median() const { return quantile(0.5); }
  // Those that lie above a limit, or else below it.
  [[nodiscard]] Magnitudes beyond(double limit, bool above) const;

  int first = 0;               // bin
  std::vector<double> counts;  // from that one on
};

}  // namespace elek
