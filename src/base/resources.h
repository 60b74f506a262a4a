#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace elek {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = 1024 * kibibyte;

// Input past these limits is refused, which is what lets memory stay bounded below them.
constexpr std::size_t record_bytes_max = 16 * mebibyte;
constexpr std::size_t columns_max = 2000;
constexpr std::size_t nesting_max = 64;

// What a command may use. Results never depend on it.
struct Resources {
  static constexpr std::size_t memory_min = 64 * mebibyte;

  std::size_t memory = 512 * mebibyte;
  std::size_t threads = 0;  // 0: every core
  std::size_t chunk_bytes = 128 * kibibyte;

  // Everything that grows with the input takes its limit from here, as sixteenths of the memory
  // that the program's own code leaves. docs/architecture.md lists who takes how many.
  [[nodiscard]] std::size_t sixteenths(std::size_t count) const;
  // The threads to start: no more than the cores, nor than the memory has chunks for.
  [[nodiscard]] std::size_t workers() const;
};

// "512MB", "2G", "64KiB"; a bare number is in `bare_unit`.
std::optional<std::size_t> parse_size(std::string_view text, std::size_t bare_unit);

}  // namespace elek
