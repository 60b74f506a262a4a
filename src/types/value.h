#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>

namespace elek {

using Int128 = __int128;
using UInt128 = unsigned __int128;

// How a value is held, whatever it means. Booleans, integers, decimals (as their digits), dates
// (days) and times (microseconds) are all exact, so one comparison and one encoding serve them all.
enum class Storage : std::uint8_t { exact, real, text };

// One cell. Its column says which Storage it has; text is a view that its chunk or block keeps alive.
class Value {
 public:
  constexpr Value() = default;  // null
  static constexpr Value exact(Int128 number) {
    return {static_cast<std::uint64_t>(number), static_cast<std::int64_t>(number >> 64)};
  }
  static constexpr Value real(double number) { return {std::bit_cast<std::uint64_t>(number), 0}; }
  static Value text(std::string_view text) {
    return {std::bit_cast<std::uint64_t>(text.data()), static_cast<std::int64_t>(text.size())};
  }
  // Stands where a cell could not be read. Rules pass over it as null; metrics do not count it as one.
  static constexpr Value spoilt() { return {1, no_value}; }

  [[nodiscard]] constexpr bool is_null() const { return high_ == no_value; }
  [[nodiscard]] constexpr bool is_spoilt() const { return is_null() && low_ == 1; }
  [[nodiscard]] constexpr Int128 exact() const {
    return static_cast<Int128>((static_cast<UInt128>(high_) << 64U) | low_);
  }
  // An exact value of any type but decimal.
  [[nodiscard]] constexpr std::int64_t integer() const { return static_cast<std::int64_t>(low_); }
  [[nodiscard]] constexpr double real() const { return std::bit_cast<double>(low_); }
  [[nodiscard]] std::string_view text() const {
    return {std::bit_cast<const char*>(low_), static_cast<std::size_t>(high_)};
  }

 private:
  // No decimal of 38 digits reaches this.
  static constexpr std::int64_t no_value = std::numeric_limits<std::int64_t>::min();

  constexpr Value(std::uint64_t low, std::int64_t high) : low_(low), high_(high) {}

  std::uint64_t low_ = 0;
  std::int64_t high_ = no_value;
};

}  // namespace elek
