// The one limit on what a small file may grow into, by compression, archives, shared text or repeated values.
#pragma once

#include <atomic>

#include "base/io/file.h"
#include "base/resources.h"

namespace elek {

class Expansion {
 public:
  // A file may expand to the larger of these.
  static constexpr std::uint64_t bytes_allowed = 256 * mebibyte;
  static constexpr std::uint64_t times_allowed = 200;
  // For its cells: a format that keeps each value once packs sound data far more tightly.
  static constexpr std::uint64_t times_allowed_for_cells = 2000;

  explicit Expansion(const File& file, std::uint64_t times = times_allowed);

  // Throws an Error of kind `input` once the sum is past the limit. Safe in any thread.
  void add(std::uint64_t bytes);
  [[nodiscard]] std::uint64_t allowed() const { return allowed_; }

 private:
  std::uint64_t times_;
  std::uint64_t allowed_;
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace elek
