#include "store/dialect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "base/error.h"
#include "base/resources.h"
#include "store/sql.h"

namespace elek {

namespace {

constexpr std::size_t short_sql_max = 200;

// No name or text of a user's has a NUL.
std::string operand_name(std::size_t index) { return {'\0', static_cast<char>('0' + index), '\0'}; }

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
  // The others are free not to compute an operand.
  if (expr.op < Op::equal || expr.op == Op::among) return operation(expr, args);
  std::vector<std::string> names = args;
  for (std::size_t index = 0; index < args.size(); ++index)
    if (args[index].size() > short_sql_max && expr.args[index].op != Op::literal)
      names[index] = operand_name(index);
  std::string body = operation(expr, names);
  for (std::size_t index = 0; index < args.size(); ++index)
    if (names[index] != args[index]) body = filled(std::move(body), names[index], args[index], expr);
  return body;
}

std::string Dialect::filled(std::string body, const std::string& name, const std::string& value,
                            const Expr& node) const {
  // An aggregate cannot move into a subquery.
  if (body.find(name) != body.rfind(name) && value.size() > short_sql_max && !node.has_aggregate()) {
    const std::string variable = fmt::format("_elek_operand_{}", name[1]);
    return bound(variable, value, replace_all(std::move(body), name, variable));
  }
  body = replace_all(std::move(body), name, value);
  if (body.size() > 4 * mebibyte)
    throw Error(ErrorKind::usage, "an expression is too large", {}, "split it into steps");
  return body;
}

std::string Dialect::bound(const std::string& name, const std::string& value, const std::string& body) const {
  return fmt::format("(SELECT {} FROM (SELECT {} AS {}{}) AS _elek_bound)", body, value, name, traits.fence);
}

std::string Dialect::relation(const Subject& subject) const {
  if (subject.uuids.empty()) return table(subject.target);
  std::vector<std::string> columns;
  for (const Column& column : subject.columns) {
    const std::string name = quote_name(column.name);
    columns.push_back(std::ranges::contains(subject.uuids, column.name)
                          ? fmt::format("CAST({0} AS {1}) AS {0}", name, column_type({}))
                          : name);
  }
  return fmt::format("(SELECT {} FROM {})", fmt::join(columns, ", "), table(subject.target));
}

std::string Dialect::standard(const Expr& node, std::span<const std::string> args) const {
  const auto infix = [&](std::string_view sign) { return fmt::format("({})", fmt::join(args, sign)); };
  switch (node.op) {
    case Op::all_of:
    case Op::any_of: {
      const char* word = node.op == Op::all_of ? " AND " : " OR ";
      if (std::ranges::none_of(std::span(node.args).subspan(1), parses_text)) return infix(word);
      // Only CASE promises an order, and so lets one condition guard the next.
      const std::string before = operand_name(0);
      std::string sql = args[0];
      for (const std::string& next : args.subspan(1))
        sql = filled(fmt::format("(CASE WHEN {0}{1} THEN {1} ELSE {1}{2}{3} END)",
                                 node.op == Op::all_of ? "NOT " : "", before, word, next),
                     before, sql, node);
      return sql;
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
