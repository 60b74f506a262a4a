#include "batch/breaker/magnitudes.h"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>
#include <ranges>
#include "base/text.h"

namespace elek {

namespace {

// A bin is a float's exponent and the first four bits of its fraction. Stores keep bins, so this must never
// change.
constexpr unsigned dropped_bits = 19;
}  // namespace

std::size_t Magnitudes::bin_of(double number) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(std::clamp(std::abs(number), 1e-37, 1e38))) >>
         dropped_bits;
}

double Magnitudes::middle_of(std::size_t bin) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(((2 * bin) + 1) << (dropped_bits - 1)));
}

void Magnitudes::add(const Magnitudes& more) {
  for (const auto& [bin, count] : more.counts_) add(bin, count);
}

std::int64_t Magnitudes::count() const {
  return std::ranges::fold_left(std::views::values(counts_), std::int64_t{0}, std::plus());
}

double Magnitudes::median() const {
  std::int64_t left = count() / 2;
  for (const auto& [bin, count] : counts_) {
    left -= count;
    if (left < 0) return middle_of(bin);
  }
  return 0;
}

Magnitudes Magnitudes::far_from(double middle, bool above, bool below) const {
  Magnitudes far;
  for (const auto& [bin, count] : counts_)
    if ((above && middle_of(bin) > 10 * middle) || (below && 10 * middle_of(bin) < middle))
      far.add(bin, count);
  return far;
}

double Magnitudes::share_far_from(double middle) const {
  return static_cast<double>(far_from(middle, true, true).count()) / static_cast<double>(count());
}

std::string Magnitudes::text() const {
  std::string text;
  for (const auto& [bin, count] : counts_)
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", bin, count);
  return text;
}

Magnitudes Magnitudes::from_text(std::string_view text) {
  Magnitudes magnitudes;
  for (const std::string_view pair : split(text, ' ')) {
    std::size_t bin = 0;
    std::int64_t count = 0;
    if (const char* colon = std::from_chars(pair.begin(), pair.end(), bin).ptr; colon != pair.end())
      std::from_chars(colon + 1, pair.end(), count);
    magnitudes.add(bin % bins, count);
  }
  return magnitudes;
}

}  // namespace elek
