#pragma once

#include <algorithm>
#include <limits>
#include <set>
#include <utility>
#include "base/time/calendar.h"
#include "base/time/zone.h"
#include "types/type.h"

namespace elek {

// Periods of event time. All of it is reckoned on the zone's wall clock, where a day is a day. Hours
// are reckoned on a clock that never changes, so that none is skipped or comes twice.
struct Window {
  std::size_t column = 0;
  Kind kind = Kind::timestamp;  // or date
  Period every = Period::day;
  Zone zone;
  Zone given_zone;  // which file dates are in
  Micros grace = 0;
  bool quarantine_late = false;

  void set_zone(const Zone& given);
  // A time on the given zone's wall clock, on this one's.
  [[nodiscard]] Micros from_given(Micros wall) const {
    return every == Period::hour ? zone.wall(given_zone.instants(wall).earlier) : wall;
  }
  // How far the clock of hours is ahead of UTC: 30 minutes in India. 0 for longer periods.
  [[nodiscard]] Micros phase() const { return every == Period::hour ? zone.wall(0) : 0; }

  [[nodiscard]] Micros wall_time(Value event) const {
    return kind == Kind::date ? event.integer() * day : zone.wall(event.integer());
  }
  // Events before this lie in windows that had closed at `arrival`.
  [[nodiscard]] Micros closed_before(Micros arrival) const { return period_start(arrival - grace, every); }

  // The window of the rows that have no event time.
  static constexpr Micros none = std::numeric_limits<Micros>::min();
  [[nodiscard]] Micros start_of(Value event) const {
    return event.is_null()
               ? none
               : period_start(std::clamp(wall_time(event), earliest_moment, latest_moment), every);
  }
  // "2026-07-01", with the time in UTC if windows are hours.
  [[nodiscard]] std::string label(Micros start) const;
  // Differs whenever the rows would fall into other windows.
  [[nodiscard]] std::string definition(std::span<const Column> columns) const;
};

// Some windows, by their starts, or all of them.
class WindowSet {
 public:
  static WindowSet everything() {
    WindowSet set;
    set.all_ = true;
    return set;
  }
  void add(Micros start);
  void add(const WindowSet& more);
  // With the `count` windows after each, or before each if it is negative.
  [[nodiscard]] WindowSet widened(int count, Period every) const;

  [[nodiscard]] bool all() const { return all_; }
  [[nodiscard]] bool empty() const { return !all_ && starts_.empty(); }
  [[nodiscard]] bool contains(Micros start) const { return all_ || starts_.contains(start); }
  [[nodiscard]] const std::set<Micros>& starts() const { return starts_; }
  // Runs of neighbours as start and end, without Window::none.
  [[nodiscard]] std::vector<std::pair<Micros, Micros>> ranges(Period every) const;

  // Whether there are so many runs that asking for each would cost more than reading everything.
  [[nodiscard]] bool scattered(Period every) const { return all_ || ranges(every).size() > 200; }

 private:
  bool all_ = false;
  std::set<Micros> starts_;
};

}  // namespace elek
