// What the next run would do with one table.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "results/report.h"

namespace elek {

// From the least to the gravest. After `alter`, each needs a person. `stop` is any other refusal.
enum class Action : std::uint8_t { nothing, alter, reload, hold, migrate, stop };
constexpr std::array<std::string_view, 6> action_names{"nothing", "alter",   "reload",
                                                       "hold",    "migrate", "stop"};

struct Forecast {
  std::string table;
  Action action = Action::nothing;
  std::vector<std::string> reasons;
  std::vector<Advice> advice;

  void add(Action more, std::string reason) {
    action = std::max(action, more);
    if (!std::ranges::contains(reasons, reason)) reasons.push_back(std::move(reason));
  }
  void refuse(const Error& error) { add(Action::stop, error.describe()); }
  [[nodiscard]] bool needs_a_person() const { return action > Action::alter; }
};

}  // namespace elek
