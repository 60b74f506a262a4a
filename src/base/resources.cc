#include "base/resources.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "base/text.h"

namespace elek {

std::size_t Resources::sixteenths(std::size_t count) const {
  constexpr std::size_t program = 48 * mebibyte;
  return (std::max(memory, memory_min) - program) / 16 * count;
}

std::size_t Resources::workers() const {
  if (threads != 0) return threads;
  static const int cores = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }();
  constexpr std::size_t per_worker = 4 * mebibyte;
  return std::clamp<std::size_t>(sixteenths(4) / per_worker, 1, static_cast<std::size_t>(cores));
}

std::optional<std::size_t> parse_size(std::string_view text, std::size_t bare_unit) {
  double count = 0;
  const auto [rest, fault] = std::from_chars(text.begin(), text.end(), count);
  if (fault != std::errc{}) return std::nullopt;
  const std::string name = to_lower(trim({rest, text.end()}));
  std::size_t unit = name.empty() ? bare_unit : name == "b" ? 1 : 0;
  std::size_t power = 1;
  for (const std::string letter : {"k", "m", "g", "t"}) {
    power *= kibibyte;
    if (name == letter || name == letter + "b" || name == letter + "ib") unit = power;
  }
  const double bytes = count * static_cast<double>(unit);
  if (bytes >= 1 && bytes < 1e15) return static_cast<std::size_t>(bytes);
  return std::nullopt;
}

}  // namespace elek
