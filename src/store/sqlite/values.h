// How elek's types are kept in SQLite.
//
// Dates and times are ISO text, which sorts in order. A decimal of up to 15 significant digits is a
// REAL, which gives exactly those digits back and lets `amount > 50` work. Only a longer one is text.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "store/cells.h"
#include "store/sql.h"
#include "types/type.h"

namespace elek::sqlite {

constexpr int exact_real_digits = 15;

// Holds the text of one value while SQLite looks at it.
using Spelling = std::array<char, 48>;

std::string column_type(Type type);
SqlValue to_sql(Value value, Type type, Spelling& spelling);
// The same, with a copy of any text. `cell` must be null.
void keep_as_sql(Value value, Type type, Arena& texts, SqlValue& cell);

}  // namespace elek::sqlite
