#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expr.h"
#include "schema/type.h"
#include "store/table_shape.h"

namespace elek {

// What differs in the SQL of one store.
class Dialect {
 public:
  virtual ~Dialect() = default;
  // A table's name as the pipeline gives it, ready for a statement.
  [[nodiscard]] virtual std::string table(std::string_view name) const = 0;
  [[nodiscard]] virtual std::string column_type(Type type) const = 0;
  // What to run for one statement of the ledger's format, in which {serial} stands for the type and
  // constraint of a key that the store numbers by itself.
  [[nodiscard]] virtual std::vector<std::string> ledger_statements(std::string sql) const = 0;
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

  // Whether a column that elek did not make can take this one's values, and give them back unchanged.
  [[nodiscard]] virtual bool holds(const TableShape::Column& declared, const Column& column) const = 0;
  // A condition for the values in such a column that elek would misread. Empty if there are none.
  [[nodiscard]] virtual std::string foreign_values(const Column& column) const = 0;
  // Whether a loaded table's key is a constraint, or upheld by the writer's lock alone.
  [[nodiscard]] virtual bool constrains_keys() const { return true; }
  [[nodiscard]] virtual bool minds_letter_case() const { return false; }  // in names
  // 0 if there is no limit.
  [[nodiscard]] virtual std::size_t key_bytes_max() const { return 0; }
  // Why the store cannot hold a nested value; empty if it can.
  [[nodiscard]] virtual std::string_view objection_to_json(std::string_view /*text*/) const { return {}; }

  // Rows of up to this many columns fit, whatever they hold.
  [[nodiscard]] virtual std::size_t columns_that_fit() const {
    return std::numeric_limits<std::size_t>::max();
  }
  // Why the store cannot hold a wider row, given in the order of its table; empty if it can.
  [[nodiscard]] virtual std::string objection_to_row(std::span<const Value> /*row*/,
                                                     std::span<const Type> /*types*/) const {
    return {};
  }

  // A whole expression. `qualifier` goes before each column's name.
  [[nodiscard]] std::string sql(const Expr& expr, std::string_view qualifier = {}) const;

 protected:
  // For the operations that standard SQL gets right.
  static std::string standard(const Expr& node, std::span<const std::string> args);
};

}  // namespace elek
