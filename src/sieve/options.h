#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/zone.h"
#include "spelling/moment.h"
#include "spelling/number.h"

namespace elek {

// How a sender spells its values.
struct SieveOptions {
  bool strict = false;
  DecimalMark decimal_mark = DecimalMark::undeclared;
  DateOrder date_order = DateOrder::undeclared;
  std::optional<Zone> zone;
  RepeatedHour repeated_hour = RepeatedHour::reject;
  std::vector<std::string> null_values;
  bool load_totals = false;
  bool tombstones_delete = false;

  // For a batch in which 1.234 has turned out to have two readings.
  [[nodiscard]] SieveOptions doubting_marks() const {
    SieveOptions doubting = *this;
    if (decimal_mark == DecimalMark::undeclared) doubting.decimal_mark = DecimalMark::in_doubt;
    return doubting;
  }
};

}  // namespace elek
