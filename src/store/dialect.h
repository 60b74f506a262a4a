#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "spec/settings.h"
#include "store/table_shape.h"
#include "types/expr/expr.h"
#include "types/type.h"

namespace elek {

// What differs in the SQL of one store.
class Dialect {
 public:
  struct Traits {
    std::string_view blob_type;
    std::string_view fence;          // ends a subquery that should be computed once before it is joined
    bool constrains_keys = true;     // else a loaded table's key is upheld by the writer's lock alone
    bool minds_letter_case = false;  // in names
    std::size_t key_bytes_max = 0;   // 0 if there is no limit
    std::size_t columns_that_fit = std::numeric_limits<std::size_t>::max();  // whatever they hold
    bool alters_types = true;                                                // of a column, in place
    bool replaces_views = true;
    bool alters_ledger = false;       // in place; else a table of the ledger that changes is made anew
    bool overwrites_deleted = false;  // on Store::release_deleted
  };

  explicit Dialect(Traits traits) : traits(traits) {}
  virtual ~Dialect() = default;
  const Traits traits;

  // A table's name as the pipeline gives it, ready for a statement.
  [[nodiscard]] virtual std::string table(std::string_view name) const = 0;
  // What to select from, so that each column has the type that elek takes it for. It needs an alias.
  [[nodiscard]] std::string relation(const Subject& subject) const;
  // A temporary table, even if a lasting one has its name.
  [[nodiscard]] virtual std::string temporary(std::string_view name) const = 0;
  [[nodiscard]] virtual std::string column_type(Type type) const = 0;
  // What to run for LedgerPort::define.
  [[nodiscard]] virtual std::vector<std::string> ledger_statements(std::string sql) const = 0;

  // Whether a column that elek did not make can take this one's values, and give them back unchanged.
  [[nodiscard]] virtual bool holds(const TableShape::Column& declared, const Column& column) const = 0;
  // A condition for the values in such a column that elek would misread. Empty if there are none.
  [[nodiscard]] virtual std::string foreign_values(const Column& column) const = 0;
  // Why the store cannot hold a nested value; empty if it can.
  [[nodiscard]] virtual std::string_view objection_to_json(std::string_view /*text*/) const { return {}; }
  // The same for a row of more than `columns_that_fit`, given in the order of its table.
  [[nodiscard]] virtual std::string objection_to_row(std::span<const Value> /*row*/,
                                                     std::span<const Type> /*types*/) const {
    return {};
  }

  [[nodiscard]] virtual std::string literal(Value value, Type type) const = 0;
  // A text such as 2026-07-01 09:30:00, as the store keeps a timestamp.
  [[nodiscard]] virtual std::string time_in_utc(const std::string& sql) const { return sql; }
  // One node of an expression, with the meaning that types/expr gives it.
  [[nodiscard]] virtual std::string operation(const Expr& node, std::span<const std::string> args) const = 0;
  // What to sort by, so that values come in the order of `compare`.
  [[nodiscard]] virtual std::string sort_key(const std::string& sql, Type type) const = 0;
  // Whether `materialize` may take a column of one type for the other.
  [[nodiscard]] virtual bool may_pass_for(Type /*real*/, Type /*seen*/) const { return false; }
  // A whole expression. `qualifier` goes before each column's name.
  [[nodiscard]] std::string sql(const Expr& expr, std::string_view qualifier = {}) const;

 protected:
  // For the operations that standard SQL gets right.
  [[nodiscard]] std::string standard(const Expr& node, std::span<const std::string> args) const;
  // `body`, in which `name` stands for `value`, so that the store computes that once.
  [[nodiscard]] virtual std::string bound(const std::string& name, const std::string& value,
                                          const std::string& body) const;

 private:
  // Puts an operand in place of its name. One that is long and needed twice is bound instead, as the SQL
  // would otherwise double with each level of an expression.
  [[nodiscard]] std::string filled(std::string body, const std::string& name, const std::string& value,
                                   const Expr& node) const;
};

}  // namespace elek
