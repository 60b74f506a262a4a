#pragma once

#include "types/expr/expr.h"
#include "types/window.h"

namespace elek::typing {

// Builds well-typed expressions, with the casts that they need. Each of these throws a usage Error
// without a place if the operands do not fit.

[[noreturn]] void refuse(const std::string& message, std::string hint = {});

// For operands that are known to fit.
Expr node(Op op, Type type, std::vector<Expr> args);

// What `cast` does.
Expr cast(Expr value, Type to);
// The value as this kind, if that takes no cast that the user should have to write.
Expr require(Expr value, Kind kind, std::string_view by);
Expr require_number(Expr value, std::string_view by);
Expr require_moment(Expr value, std::string_view by);
// Brings values to the one type that holds them all.
void unify(std::span<Expr* const> values);

Expr logic(Op op, std::vector<Expr> operands);
Expr is_null(Expr value);
// Also `among`.
Expr comparison(Op op, std::vector<Expr> operands);
Expr choice(Op op, std::vector<Expr> operands);
Expr arithmetic(Op op, Expr a, Expr b);
Expr shifted(Expr moment, Expr count, Micros unit);
// Of integers it is a decimal if `wide`, and so cannot overflow.
Expr sum_of(Expr value, bool wide);

// The start of a row's window as a date in its zone, or as a timestamp if windows are hours.
Expr window_start(std::span<const Column> columns, const Window& window);
// Whether a row lies in one of these windows, in a form that an index on its event time can answer.
Expr in_windows(std::span<const Column> columns, const Window& window, const WindowSet& windows);
// Whether its window starts at or after this one.
Expr from_window(std::span<const Column> columns, const Window& window, Micros start);

}  // namespace elek::typing
