#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time/calendar.h"

namespace elek::database {

// The numbers that a cursor has passed without a row. A transaction that is still open may have them, so each
// read looks into them again until an hour has passed.
class CounterGaps {
 public:
  // As an earlier `state` gave it.
  explicit CounterGaps(const nlohmann::json& earlier = nlohmann::json::array());

  // Each term starts with OR.
  [[nodiscard]] std::string condition(const std::string& quoted_column) const;
  // After a read that began at `time`. The numbers rise, and `from` is where the cursor stood, unless this
  // was the first.
  void add(std::optional<long double> from, std::span<const long double> numbers, Micros time);
  [[nodiscard]] nlohmann::json state() const;

 private:
  struct Gap {
    std::string after;
    std::string before;
    Micros seen_at;
  };
  std::vector<Gap> gaps_;
};

// Exactly, if it is an integer.
std::string number_text(long double number);

}  // namespace elek::database
