// From the cells of a result to values.
#pragma once

#include <optional>

#include "store/sql.h"
#include "types/type.h"

namespace elek {

// Nothing if the cell is not of the type. Text is a view of the cell's.
std::optional<Value> from_sql(const SqlValue& cell, Type type);
// The same, but throws if someone has put another kind of value into a table.
Value stored_value(const SqlValue& cell, Type type);
// A decimal's text as a cell: an integer if it is one, and else without its trailing zeros.
SqlValue decimal_cell(std::string_view text);

}  // namespace elek
