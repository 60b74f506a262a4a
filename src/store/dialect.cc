#include "store/dialect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "store/sql.h"

namespace elek {

namespace {

bool parses_text(const Expr& expr) {
  return (expr.op == Op::cast && expr.args[0].type.kind == Kind::text) ||
         std::ranges::any_of(expr.args, parses_text);
}

}  // namespace

std::string Dialect::sql(const Expr& expr, std::string_view qualifier) const {
  if (expr.op == Op::column) return std::string(qualifier) + quote_name(expr.text);
  if (expr.op == Op::literal) return literal(expr.value(), expr.type);
  std::vector<std::string> args;
  args.reserve(expr.args.size());
  for (const Expr& arg : expr.args) args.push_back(sql(arg, qualifier));
  return operation(expr, args);
}

std::string Dialect::standard(const Expr& node, std::span<const std::string> args) {
  const auto infix = [&](std::string_view sign) { return fmt::format("({})", fmt::join(args, sign)); };
  switch (node.op) {
    case Op::all_of:
    case Op::any_of: {
      std::string joined = infix(node.op == Op::all_of ? " AND " : " OR ");
      if (std::ranges::none_of(std::span(node.args).subspan(1), parses_text)) return joined;
      // Only CASE promises an order, and so lets one condition guard the next.
      std::string cases = "CASE";
      for (const std::string& arg : args)
        cases += fmt::format(" WHEN {}{} THEN 1 {} 1", node.op == Op::all_of ? "NOT " : "", arg,
                             node.op == Op::all_of ? "<>" : "=");
      return fmt::format("({} ELSE {} END)", cases, joined);
    }
    case Op::negation: return fmt::format("(NOT {})", args[0]);
    case Op::is_null: return fmt::format("({} IS NULL)", args[0]);
    case Op::equal: return infix(" = ");
    case Op::unequal: return infix(" <> ");
    case Op::less: return infix(" < ");
    case Op::at_most: return infix(" <= ");
    case Op::add: return infix(" + ");
    case Op::subtract: return infix(" - ");
    case Op::multiply: return infix(" * ");
    case Op::concat: return infix(" || ");
    case Op::among: return fmt::format("({} IN ({}))", args[0], fmt::join(args.subspan(1), ", "));
    case Op::count: return fmt::format("count({})", args.empty() ? "*" : args[0]);
    case Op::count_distinct: return fmt::format("count(DISTINCT {})", args[0]);
    case Op::choose: {
      std::string cases = "CASE";
      for (std::size_t index = 0; index + 1 < args.size(); index += 2)
        cases += fmt::format(" WHEN {} THEN {}", args[index], args[index + 1]);
      return fmt::format("{} ELSE {} END", cases, args.back());
    }
    default: return fmt::format("{}({})", name_of(node.op), fmt::join(args, ", "));
  }
}

}  // namespace elek
