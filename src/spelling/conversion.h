// Values that have a type in their file, such as Parquet's, brought to the contract's type.
#pragma once

#include <optional>
#include <string>

#include "schema/chunk.h"
#include "spelling/moment.h"

namespace elek {

bool needs_no_conversion(const Typed& from, Type to);
// The same value in the other type, or nothing if that takes a repair or cannot be done exactly.
std::optional<Value> convert(Value value, const Typed& from, Type to, const MomentStyle& style);
// With all of its digits, and an offset unless it is on the wall clock.
std::string spell(Value value, const Typed& from);

}  // namespace elek
