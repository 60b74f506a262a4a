#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/yaml/setting.h"

namespace elek {

// The operators of a quality rule, such as mustBeLessThan. All of them must hold.
class Threshold {
 public:
  static Threshold read(const Setting& rule);
  static Threshold at_most(double limit);
  static std::span<const std::string_view> keys();

  [[nodiscard]] bool empty() const { return conditions_.empty(); }
  [[nodiscard]] bool in_percent() const { return percent_; }
  [[nodiscard]] bool holds(double value) const;
  // Whether no row at all may count, which makes a metric a rule for each row.
  [[nodiscard]] bool demands_zero() const;
  // "must be less than 30%"
  [[nodiscard]] std::string describe() const;
  // "is 50%, and must be less than 30%"
  [[nodiscard]] std::string describe(double value) const;

 private:
  enum class Operator : std::uint8_t { equal, unequal, above, at_least, below, at_most, between, outside };
  struct Condition {
    Operator op;
    double limit;
    double upper = 0;
  };

  std::vector<Condition> conditions_;
  bool percent_ = false;
};

}  // namespace elek
