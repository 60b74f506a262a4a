// What the parsers of single values have in common.
#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "types/type.h"

namespace elek {

struct Reading {
  Value value;
  bool repaired = false;
};

// Why a text has no reading, or more than one.
enum class Misfit : std::uint8_t {
  not_of_type,
  fraction,
  too_large,
  too_many_digits,
  two_decimal_marks,
  other_decimal_mark,
  no_such_date,
  two_date_orders,
  other_date_order,
  month_before_dot,
  shortened,
  leading_zero,
  short_year,
  serial_date,
  has_time,
  skipped_hour,
  repeated_hour,
  needs_repair,
  not_utf8,
  has_nul,
  wrong_json_kind,
  not_a_uuid,
  error_cell,
  formula_without_result,
  no_value,
  currency,
};

using Parsed = std::expected<Reading, Misfit>;

constexpr std::string_view any_json_remedy =
    "with physicalType any_json and no logicalType, a column takes any kind";

// What is wrong and how to mend it, worded to follow the value: `"4.6" has a fraction ...`.
std::string explain(Misfit misfit, Type type, std::string_view text = {});

}  // namespace elek
