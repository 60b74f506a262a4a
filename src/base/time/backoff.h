#pragma once

#include <algorithm>

#include "base/time/calendar.h"

namespace elek {

// When to try something again: at once, and then after ever longer pauses.
class Backoff {
 public:
  Backoff(Micros shortest, Micros longest) : shortest_(shortest), longest_(longest) {}

  [[nodiscard]] bool due() const { return steady_now() >= next_; }
  void wait() {
    pause_ = std::clamp(2 * pause_, shortest_, longest_);
    next_ = steady_now() + pause_;
  }
  void reset() { pause_ = next_ = 0; }
  [[nodiscard]] Micros next() const { return next_; }

  // Says whether it is due, and if so starts the next pause.
  bool take() {
    if (!due()) return false;
    wait();
    return true;
  }

 private:
  Micros shortest_;
  Micros longest_;
  Micros pause_ = 0;
  Micros next_ = 0;
};

}  // namespace elek
