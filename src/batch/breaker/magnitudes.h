#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace elek {

// How large some numbers are, to within a few percent, without their signs and zeros.
class Magnitudes {
 public:
  static constexpr std::size_t bins = 4096;
  static std::size_t bin_of(double number);
  static double middle_of(std::size_t bin);

  void add(std::size_t bin, std::int64_t count) {
    std::int64_t& total = counts_[bin];
    total += count;
    if (total == 0) counts_.erase(bin);
  }
  void add(const Magnitudes& more);
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] double median() const;
  // Those that lie more than tenfold from `middle`: above it, below it, or either.
  [[nodiscard]] Magnitudes far_from(double middle, bool above, bool below) const;
  [[nodiscard]] double share_far_from(double middle) const;
  [[nodiscard]] const std::map<std::size_t, std::int64_t>& counts() const { return counts_; }

  // As the ledger keeps them.
  [[nodiscard]] std::string text() const;
  static Magnitudes from_text(std::string_view text);

 private:
  std::map<std::size_t, std::int64_t> counts_;
};

}  // namespace elek
