#pragma once

#include "base/time/calendar.h"
#include "types/expr/expr.h"

namespace elek::typing {

// The function of this name, in lower case. Throws a usage Error without a place.
Expr call(std::string_view name, std::vector<Expr> args);

// "day" or "days", from seconds to weeks.
Micros unit_length(std::string_view name);

}  // namespace elek::typing
