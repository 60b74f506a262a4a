#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "types/magnitudes.h"

namespace elek {

// The usual size of a column's values, by which a change of its unit shows.
struct Scale {
  // A batch passes if it is like any level. A release starts one.
  struct Level {
    std::int64_t founder = 0;  // a batch
    Magnitudes sizes;
    bool is_former = false;  // the sender has left it for good
  };
  struct Move {
    double usual;  // the median
    bool is_up;
    Magnitudes far;  // the values that have moved
    double of;       // so many
    double factor;
    bool has_earlier_batches = false;
  };

  // The closer test holds values that are ten times off, and the other only those that are about a hundred
  // times off.
  [[nodiscard]] std::optional<Move> find_move(const Magnitudes& now, bool looks_closely) const;
  // For values that have not moved.
  void learn(const Magnitudes& now, std::int64_t batch);
  void start_level(const Magnitudes& now, std::int64_t batch);
  void forget(std::int64_t batch);

  std::vector<Level> levels;  // the one that was seen last is the last
  Magnitudes recent;          // of small batches, which are judged together before they count as usual
  int streak = 0;             // batches in a row at the newest level
  bool alternates = false;    // a former level has come back, so none is given up again
};

}  // namespace elek
