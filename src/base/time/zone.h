#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/calendar.h"

namespace elek {

// A time zone. The default is UTC.
class Zone {
 public:
  // An IANA name such as Europe/Istanbul, or a fixed offset such as +03:00.
  static std::optional<Zone> named(std::string_view name);

  // The instants at which the wall clock shows a time: none in a daylight-saving gap (both fields
  // then hold the end of the gap), two in an overlap.
  struct Instants {
    int count;
    Micros earlier;
    Micros later;
  };

  [[nodiscard]] Instants instants(Micros wall) const {
    return rules_ == nullptr ? Instants{1, wall - offset_, wall - offset_} : look_up_instants(wall);
  }
  [[nodiscard]] Micros wall(Micros instant) const {
    return instant + (rules_ == nullptr ? offset_ : look_up_offset(instant));
  }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  [[nodiscard]] Instants look_up_instants(Micros wall) const;
  [[nodiscard]] Micros look_up_offset(Micros instant) const;

  std::string name_ = "UTC";
  const std::chrono::time_zone* rules_ = nullptr;
  Micros offset_ = 0;
};

}  // namespace elek
