#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "results/report.h"

// The signs by which a batch shows that its source is not what it was.
namespace elek {

enum class Sign : std::uint8_t {
  missing_column,
  scale,
  new_spelling,
  rows_above,
  other_sheet,
  subtotals,
  stray_name,
  future_date,
  order,
  overlap,
  cut_key,
  no_rows,
  lost_end,
  unreadable_key,
  other_rows,
  lost_start,
  copy,
  rewind,
  orphans,
  partial_scale,  // `scale` in only some values of a floating-point column
};
// As `breaker.allow` and the ledger have them.
constexpr std::array<std::string_view, 20> sign_names{
    "missing_column", "scale",      "new_spelling", "rows_above",     "other_sheet",
    "subtotals",      "stray_name", "future_date",  "order",          "overlap",
    "cut_key",        "no_rows",    "lost_end",     "unreadable_key", "other_rows",
    "lost_start",     "copy",       "rewind",       "orphans",        "partial_scale"};
constexpr std::string_view name_of(Sign sign) { return sign_names[std::to_underlying(sign)]; }

constexpr Cause cause_of(Sign sign) {
  if (sign == Sign::missing_column) return Cause::schema;
  if (sign == Sign::scale) return Cause::scale;
  if (sign == Sign::rewind) return Cause::cursor;
  return sign >= Sign::no_rows && sign <= Sign::lost_start ? Cause::deleted : Cause::file;
}

struct Surprise {
  Sign sign;
  std::string message;  // what was seen, what is usual, and what answers it
  std::string
      subject;  // a release is remembered for this, such as a column; if empty, for the sign as a whole
};

}  // namespace elek
