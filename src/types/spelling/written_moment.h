// The parts of a date or time as they stand in a text, before anything is checked or converted.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "base/time/calendar.h"

namespace elek {

struct WrittenMoment {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  Micros fraction = 0;
  bool too_fine = false;  // digits other than 0 follow the microseconds
  std::optional<bool> afternoon;
  std::optional<Micros> offset;
  bool has_time = false;
  bool plain = true;  // spelt as ISO 8601, or as the contract's format
};

// Takes pieces off the front of a text. A piece that is not there leaves the text as it was.
class MomentScanner {
 public:
  explicit MomentScanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::size_t digits_ahead() const;
  // Ignores letter case.
  bool take(std::string_view word);
  bool take_spaces();
  // One of the characters, or 0.
  char take_any(std::string_view characters);
  bool take_number(std::size_t digits_min, std::size_t digits_max, int& number);
  // English, whole or in three letters.
  bool take_month_name(int& month);
  bool take_weekday_name();
  bool take_fraction(WrittenMoment& moment);
  bool take_half_of_day(WrittenMoment& moment);
  // Z, UTC, GMT, +03, +0300, +03:00 or UTC+3.
  bool take_offset(WrittenMoment& moment);

 private:
  std::string_view rest_;
};

}  // namespace elek
