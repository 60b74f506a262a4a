#pragma once

#include <string>
#include <utility>
#include <vector>
#include "types/type.h"

namespace elek {

// Operands have been cast so that each operation sees the types named here. All that is not logic,
// a choice or an aggregate gives null for a null operand.
enum class Op : std::uint8_t {
  column,
  literal,
  all_of,
  any_of,
  negation,
  is_null,  // logic
  choose,   // condition, value, ..., else
  coalesce,
  equal,
  unequal,
  less,
  at_most,
  among,  // on one type
  add,
  subtract,
  modulo,
  multiply,  // on the result's type, but exact factors keep their own
  divide,
  round,
  floor,
  ceil,
  least,
  greatest,  // which pass over a null
  cast,
  concat,
  like,
  lower,
  upper,
  trim,
  length,
  substr,
  replace,
  position,
  split_part,      // text, 'delimiter', place
  regexp_extract,  // text, 'pattern', group
  regexp_replace,  // text, 'pattern', 'replacement'
  partition,       // a file's name, 'column'
  ends_with,
  part,      // 'year', moment
  truncate,  // 'month', moment
  shift,     // moment, count, length of the unit in the moment's own
  elapsed,   // from, to, length of the unit
  wall,      // timestamp, 'zone'
  count,
  count_distinct,
  sum,
  min,
  max,
};
constexpr std::array<std::string_view, 48> op_names{
    "column",         "literal",   "all_of",         "any_of",  "negation", "is_null",    "choose",
    "coalesce",       "equal",     "unequal",        "less",    "at_most",  "among",      "add",
    "subtract",       "modulo",    "multiply",       "divide",  "round",    "floor",      "ceil",
    "least",          "greatest",  "cast",           "concat",  "like",     "lower",      "upper",
    "trim",           "length",    "substr",         "replace", "position", "split_part", "regexp_extract",
    "regexp_replace", "partition", "ends_with",      "part",    "truncate", "shift",      "elapsed",
    "wall",           "count",     "count_distinct", "sum",     "min",      "max"};
static_assert(op_names[std::to_underlying(Op::max)] == "max");
constexpr std::string_view name_of(Op op) { return op_names[std::to_underlying(op)]; }

// A typed expression.
struct Expr {
  Op op = Op::literal;
  Type type;
  std::vector<Expr> args;
  std::string text;       // a column's name, or a literal's text
  Value number;           // any other literal
  std::size_t index = 0;  // of a column
  bool untyped = false;   // null, until something beside it gives it a type

  static Expr column(std::span<const Column> columns, std::size_t index);
  static Expr literal(Value value, Type type);
  static Expr integer(std::int64_t number) { return literal(Value::exact(number), {Kind::integer}); }
  static Expr string(std::string_view text) { return literal(Value::text(text), {}); }
  static Expr truth(bool holds) { return literal(Value::exact(holds ? 1 : 0), {Kind::boolean}); }
  static Expr null() { return {.untyped = true}; }

  // Of a literal.
  [[nodiscard]] Value value() const {
    return type.storage() == Storage::text && !number.is_null() ? Value::text(text) : number;
  }
  [[nodiscard]] bool passes_over_nulls() const { return op == Op::least || op == Op::greatest; }
  [[nodiscard]] bool is_aggregate() const { return op >= Op::count; }
  [[nodiscard]] bool has_aggregate() const;
  // The columns that it reads, each once.
  [[nodiscard]] std::vector<std::size_t> columns() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t depth() const;
  bool operator==(const Expr& other) const;
};

}  // namespace elek
