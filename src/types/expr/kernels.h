#pragma once

#include <compare>
#include "base/buffer.h"
#include "types/expr/expr.h"

namespace elek {

inline Value truth(bool holds) { return Value::exact(holds ? 1 : 0); }

// What each operation from `add` to `wall` means. Row rules and SQLite both call this.
// No operand is null. The result is spoilt if it does not fit its type, or a cast finds no such value.
Value compute(const Expr& node, std::span<const Value> operands, Arena& arena);

// Text is in the order of its code points.
std::partial_ordering compare(Value a, Value b, Storage storage);

// The number, or spoilt if the integer or decimal type cannot hold it.
Value fitted(Int128 digits, Type type);

// Why a result was spoilt.
std::string describe_fault(const Expr& node);

}  // namespace elek
