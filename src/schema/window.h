#pragma once

#include "base/calendar.h"
#include "base/zone.h"
#include "schema/type.h"

namespace elek {

// Periods of event time. All of it is reckoned on the zone's wall clock, where a day is a day.
struct Window {
  std::size_t column = 0;
  Kind kind = Kind::timestamp;  // or date
  Period every = Period::day;
  Zone zone;
  Micros grace = 0;
  bool quarantine_late = false;

  [[nodiscard]] Micros wall_time(Value event) const {
    return kind == Kind::date ? event.integer() * day : zone.wall(event.integer());
  }
  // Events before this lie in windows that had closed at `arrival`.
  [[nodiscard]] Micros closed_before(Micros arrival) const { return period_start(arrival - grace, every); }
};

}  // namespace elek
