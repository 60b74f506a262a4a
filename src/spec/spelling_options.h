#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time/zone.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"

namespace elek {

// How a sender spells its values.
struct SpellingOptions {
  bool strict = false;
  DecimalMark decimal_mark = DecimalMark::undeclared;
  DateOrder date_order = DateOrder::undeclared;
  bool doubts_dots = false;
  std::optional<Zone> zone;
  RepeatedHour repeated_hour = RepeatedHour::reject;
  std::vector<std::string> null_values;
  std::vector<std::string> currency;  // signs that may stand beside a number
  bool load_totals = false;
  bool tombstones_delete = false;
  std::vector<std::size_t> uuids;  // columns of text that the table keeps as UUIDs

  [[nodiscard]] SpellingOptions with(Doubts doubts) const {
    SpellingOptions doubting = *this;
    if (doubts.points && decimal_mark == DecimalMark::undeclared)
      doubting.decimal_mark = DecimalMark::in_doubt;
    doubting.doubts_dots = doubts.dots;
    return doubting;
  }
};

}  // namespace elek
