#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "types/chunk.h"

namespace elek {

// What a cell's number format says about its number, beyond how it looks.
struct NumberFormat {
  static NumberFormat of_code(std::string_view code);
  static NumberFormat built_in(int id);

  bool date = false;
  bool time = false;
  bool elapsed = false;           // its hours, minutes or seconds go on counting
  std::size_t padded_digits = 0;  // 9 for "00000-0000", as postal codes have
  // For "[<=99999]00000;00000-0000".
  double small_max = -1;
  std::size_t small_padded_digits = 0;
};

// Which day a serial number counts from.
enum class Calendar : std::uint8_t { from_1900, from_1900_without_leap_day, from_1904 };

struct ShownValue {
  CellForm form = CellForm::string;
  std::string text;
};

// The value that a sheet shows for a stored number. `computed` if it is a formula's result.
ShownValue shown_number(const std::string& stored, const NumberFormat& format, Calendar calendar,
                        bool computed);

}  // namespace elek
