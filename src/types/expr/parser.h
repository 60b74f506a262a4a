#pragma once

#include "base/yaml/setting.h"
#include "types/expr/expr.h"
#include "types/window.h"

namespace elek {

// What the names in an expression may stand for.
struct Scope {
  std::span<const Column> columns;
  std::optional<Window> window;
  // Set where aggregates are wanted: the only columns that may stand outside of one.
  std::optional<std::vector<std::string>> groups;
  std::vector<std::pair<std::string, Expr>> results;  // of the aggregates so far

  // In any letter case.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // A column, an earlier result or `window`. Throws a usage Error that suggests the nearest name.
  [[nodiscard]] Expr resolve(std::string_view name, const Place& place) const;
};

// Both throw a usage Error that points into the setting's text.
Expr parse_expression(const Setting& source, const Scope& scope);
Expr parse_condition(const Setting& source, const Scope& scope);

}  // namespace elek
