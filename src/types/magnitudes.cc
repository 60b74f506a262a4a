#include "types/magnitudes.h"

#include <numeric>
#include <ranges>

namespace elek {

double Magnitudes::middle_of(int bin) {
  return std::bit_cast<float>(static_cast<std::uint32_t>((2 * bin) + 1) << (dropped_bits - 1));
}

void Magnitudes::add(int bin, double weight) {
  if (counts.empty()) first = bin;
  if (bin < first)
    counts.insert(counts.begin(), static_cast<std::size_t>(std::exchange(first, bin) - bin), 0);
  const auto index = static_cast<std::size_t>(bin - first);
  if (index >= counts.size()) counts.resize(index + 1);
  counts[index] += weight;
}

void Magnitudes::add(const Magnitudes& more) {
  for (int bin = more.first; const double weight : more.counts) add(bin++, weight);
}

void Magnitudes::shrink_to(double most) {
  const double factor = most / count();
  if (factor >= 1) return;
  const Magnitudes all = std::exchange(*this, {});
  // Rounded, so that they are short in the ledger, and what is long past fades out.
  for (const auto [index, weight] : std::views::enumerate(all.counts))
    if (const double rest = std::floor(weight * factor * 1024) / 1024; rest != 0)
      add(all.first + static_cast<int>(index), rest);
}

double Magnitudes::count() const { return std::reduce(counts.begin(), counts.end()); }

double Magnitudes::quantile(double share) const {
  double left = share * count();
  int last = first;
  for (const auto [index, weight] : std::views::enumerate(counts)) {
    if (weight == 0) continue;
    last = first + static_cast<int>(index);
    left -= weight;
    if (left < 0) break;
  }
  return middle_of(last);
}

Magnitudes Magnitudes::beyond(double limit, bool above) const {
  Magnitudes found;
  for (const auto [index, weight] : std::views::enumerate(counts))
    if (const int bin = first + static_cast<int>(index); weight != 0 && (middle_of(bin) > limit) == above)
      found.add(bin, weight);
  return found;
}

}  // namespace elek
