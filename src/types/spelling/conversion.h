// Values that have a type in their file, such as Parquet's, brought to the contract's type.
#pragma once

#include <optional>
#include <string>

#include <utility>
#include "types/chunk.h"
#include "types/spelling/moment.h"

namespace elek {

// The least and greatest of the exact values that stay as they are. If none do, the least is greater.
std::pair<Int128, Int128> unchanged_range(const Typed& from, Type to, const MomentStyle& style);
// The same value in the other type, or nothing if that takes a repair or cannot be done exactly.
std::optional<Value> convert(Value value, const Typed& from, Type to, const MomentStyle& style);
// With all of its digits, and an offset unless it is on the wall clock.
std::string spell(Value value, const Typed& from);

// False for a date or time that is out of range, of which `spell` only says that.
bool is_spellable(Value value, const Typed& from);

// Turns a column into text, so that each cell may have a form of its own.
void spell_cells(Cells& cells, Arena& arena);

}  // namespace elek
