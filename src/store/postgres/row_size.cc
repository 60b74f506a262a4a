#include "store/postgres/row_size.h"

#include <algorithm>
#include <ranges>

namespace elek::postgres {
namespace {

std::size_t aligned(std::size_t offset, std::size_t to) { return (offset + to - 1) / to * to; }

// Digits are kept in fours, counted from the point, without the zeros at either end.
std::size_t numeric_bytes(Int128 digits, int scale) {
  std::size_t groups = 0;
  for (Int128 group = power_of_ten(scale % 4 != 0 ? scale % 4 : 4); digits != 0; group = 10'000) {
    if (groups != 0 || digits % group != 0) ++groups;
    digits /= group;
  }
  return 3 + (2 * groups);
}

std::size_t end_of(Value value, Type type, std::size_t start) {
  constexpr std::size_t pointer = 18;
  constexpr std::size_t never_moved_max = 24;
  switch (type.kind) {
    case Kind::boolean: return start + 1;
    case Kind::date: return aligned(start, 4) + 4;
    case Kind::decimal: return start + numeric_bytes(value.exact(), type.scale);
    case Kind::json: return start + pointer;
    case Kind::text:
      return start + (value.text().size() < never_moved_max ? value.text().size() + 1 : pointer);
    default: return aligned(start, 8) + 8;
  }
}

}  // namespace

std::size_t row_bytes(std::span<const Value> row, std::span<const Type> types) {
  constexpr std::size_t header = 23;
  const std::size_t null_bits = std::ranges::any_of(row, &Value::is_null) ? row.size() + 2 : 0;
  std::size_t end = aligned(header + (aligned(null_bits, 8) / 8), 8);
  for (const auto& [value, type] : std::views::zip(row, types))
    if (!value.is_null()) end = end_of(value, type, end);
  return aligned(end, 8) + 16;
}

}  // namespace elek::postgres
