#include "types/expr/expr.h"
#include <algorithm>

namespace elek {

Expr Expr::column(std::span<const Column> columns, std::size_t index) {
  return {.op = Op::column,
          .type = columns[index].type,
          .text = columns[index].name,
          .index = index,
          .untyped = columns[index].untyped};
}

Expr Expr::literal(Value value, Type type) {
  if (type.storage() != Storage::text || value.is_null()) return {.type = type, .number = value};
  return {.type = type, .text = std::string(value.text()), .number = Value::exact(0)};
}

bool Expr::has_aggregate() const { return is_aggregate() || std::ranges::any_of(args, &Expr::has_aggregate); }

std::vector<std::size_t> Expr::columns() const {
  if (op == Op::column) return {index};
  std::vector<std::size_t> all;
  for (const Expr& arg : args)
    for (const std::size_t read : arg.columns())
      if (!std::ranges::contains(all, read)) all.push_back(read);
  return all;
}

std::size_t Expr::size() const {
  std::size_t size = 1;
  for (const Expr& arg : args) size += arg.size();
  return size;
}

std::size_t Expr::depth() const {
  std::size_t below = 0;
  for (const Expr& arg : args) below = std::max(below, arg.depth());
  return below + 1;
}

bool Expr::operator==(const Expr& other) const {
  return op == other.op && type == other.type && text == other.text &&
         number.exact() == other.number.exact() && args == other.args;
}

}  // namespace elek
