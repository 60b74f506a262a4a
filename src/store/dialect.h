#pragma once

#include <string>
#include <string_view>

#include "expr/expr.h"
#include "schema/type.h"

namespace elek {

// What differs in the SQL of one store.
class Dialect {
 public:
  virtual ~Dialect() = default;
  // A table's name as the pipeline gives it, ready for a statement.
  [[nodiscard]] virtual std::string table(std::string_view name) const = 0;
  [[nodiscard]] virtual std::string column_type(Type type) const = 0;
  // The type and constraint of a key that the store numbers by itself.
  [[nodiscard]] virtual std::string_view serial_key() const = 0;
  [[nodiscard]] virtual std::string_view blob_type() const = 0;
  // A temporary table, even if a lasting one has its name.
  [[nodiscard]] virtual std::string temporary(std::string_view name) const = 0;

  [[nodiscard]] virtual std::string literal(Value value, Type type) const = 0;
  // One node of an expression, with the meaning that expr/ gives it.
  [[nodiscard]] virtual std::string operation(const Expr& node, std::span<const std::string> args) const = 0;
  // What to sort by, so that values come in the order of `compare`.
  [[nodiscard]] virtual std::string sort_key(const std::string& sql, Type type) const = 0;

  // Whether `materialize` may take a column of one type for the other.
  [[nodiscard]] virtual bool may_pass_for(Type /*real*/, Type /*seen*/) const { return false; }
  // Ends a subquery that should be computed once, and indexed, before it is joined.
  [[nodiscard]] virtual std::string_view fence() const { return {}; }

  // A whole expression. `qualifier` goes before each column's name.
  [[nodiscard]] std::string sql(const Expr& expr, std::string_view qualifier = {}) const;

 protected:
  // For the operations that standard SQL gets right.
  static std::string standard(const Expr& node, std::span<const std::string> args);
};

}  // namespace elek
