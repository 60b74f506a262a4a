#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "base/io/file.h"

namespace elek {

// Append-only bytes of any length in bounded memory: the first `memory_max` stay in memory and the
// rest go to a temporary file. Threads may append at once, and read what has been appended.
class SpillBuffer {
 public:
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  explicit SpillBuffer(std::size_t memory_max);
  SpillBuffer(const SpillBuffer&) = delete;
  SpillBuffer& operator=(const SpillBuffer&) = delete;
  ~SpillBuffer();

  // Sets a stretch aside, for `write` to fill.
  Extent reserve(std::uint64_t size) { return {size_.fetch_add(size), size}; }
  void write(std::uint64_t offset, std::string_view bytes);
  Extent append(std::string_view bytes);

  // Gives back the address space that it has not filled. No other call may be under way.
  void shrink();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, std::span<char> out) const;
  // The bytes where they lie in memory, or else read into `spare`.
  [[nodiscard]] std::string_view view(Extent extent, std::string& spare) const;

 private:
  // At the first write, as many buffers of a small batch stay empty.
  void map_memory();

  std::size_t memory_max_;
  char* memory_ = nullptr;
  std::atomic<bool> is_mapped_{false};
  std::atomic<std::uint64_t> size_{0};
  std::mutex opening_;
  std::optional<File> overflow_;
};

}  // namespace elek
