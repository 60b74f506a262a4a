#pragma once

#include <optional>
#include <string>

#include <set>
#include "base/time/calendar.h"
#include "base/time/zone.h"

namespace elek {

// A moment as the user gave it: with an offset, or on the wall clock.
struct Boundary {
  Micros moment;
  bool is_instant;
};

// The dates of the batches to load. The end is excluded.
struct Interval {
  std::optional<Boundary> from;
  std::optional<Boundary> to;
  std::set<std::string> names;  // unless it is empty, only these batches

  [[nodiscard]] bool given() const { return from || to; }
  // For the start of a batch's date, on the wall clock of this zone.
  [[nodiscard]] bool has(Micros date, const Zone& zone) const {
    const auto wall = [&](Boundary boundary) {
      return boundary.is_instant ? zone.wall(boundary.moment) : boundary.moment;
    };
    return (!from || date >= wall(*from)) && (!to || date < wall(*to));
  }
};

}  // namespace elek
