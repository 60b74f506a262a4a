#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/buffer.h"
#include "spec/contract/contract.h"

namespace elek {

// A list of values, arranged for asking whether it has one.
class Members {
 public:
  Members(const ValueList& list, Storage storage);

  [[nodiscard]] bool contains(Value value) const {
    return storage_ == Storage::text ? contains(value.text()) : contains_typed(value);
  }
  // The one member that `text` is, apart from spaces around it, letter case and composition.
  [[nodiscard]] std::optional<std::string_view> resembling(std::string_view text) const;

 private:
  // All of a text of up to 16 bytes, read without a branch on its length, which in a column of
  // enumerated words is as good as random.
  struct Print {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    std::size_t size = ~std::size_t{0};

    bool operator==(const Print&) const = default;
  };
  struct Slot {
    Print print;
    std::string_view text;
  };

  static Print print_of(std::string_view text) {
    const std::size_t size = text.size();
    const char* at = text.begin();
    if (size < 4) {
      const auto byte = [&](std::size_t index) { return std::uint64_t{load<std::uint8_t>(at + index)}; };
      return {size == 0 ? 0 : byte(0) | (byte(size / 2) << 8U) | (byte(size - 1) << 16U), 0, size};
    }
    const std::size_t step = std::min<std::size_t>(size - 4, 4);
    const auto word = [&](std::size_t index) { return std::uint64_t{load<std::uint32_t>(at + index)}; };
    return {word(0) | (word(step) << 32U), word(size - 4) | (word(size - 4 - step) << 32U), size};
  }

  [[nodiscard]] std::size_t slot_of(const Print& print) const {
    return ((((print.head + print.size) * multiplier_) ^ print.tail) * multiplier_) >> shift_;
  }

  [[nodiscard]] bool contains(std::string_view text) const {
    const Print print = print_of(text);
    for (std::size_t index = slot_of(print);; index = (index + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[index];
      if (slot.print == print && (print.size <= 16 || slot.text == text)) return true;
      if (slot.print.size == Print{}.size) return false;
    }
  }

  [[nodiscard]] bool contains_typed(Value value) const;
  // Returns how many members missed their first slot.
  std::size_t fill_slots(const ValueList& list);

  Storage storage_;
  std::vector<Int128> typed_;
  std::vector<Slot> slots_;
  std::uint64_t multiplier_ = 0x9e37'79b9'7f4a'7c15;
  int shift_;
  std::unordered_map<std::string, std::optional<std::string_view>> folded_;
};

}  // namespace elek
