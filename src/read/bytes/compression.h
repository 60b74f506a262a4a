#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace elek {

enum class Codec : std::uint8_t { gzip, deflate, zstd, bzip2, xz };

// Inflates one member, or frame, of compressed data.
class Decompressor {
 public:
  struct Step {
    std::size_t read;
    std::size_t written;
    bool finished;
    const char* fault;  // null unless the data is corrupt
  };

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;
  // Goes on until `in` is used up, `out` is full or the member ends.
  virtual Step step(std::string_view in, std::span<char> out) = 0;
  // What it keeps of the data so far, once that is as much. It is known after the first step.
  [[nodiscard]] virtual std::uint64_t window_bytes() const { return 0; }
};

std::unique_ptr<Decompressor> open_decompressor(Codec codec);
std::string_view name_of(Codec codec);

}  // namespace elek
