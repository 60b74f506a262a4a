#include "store/sqlite/dialect.h"

#include <fmt/format.h>
#include "base/text.h"
#include "store/sqlite/functions.h"
#include "store/sqlite/values.h"

namespace elek::sqlite {

namespace {

bool is_wide(Type type) { return type.kind == Kind::decimal && type.precision > exact_real_digits; }

// SQLite's own conversion, where that is exact.
std::optional<std::string> plain_cast(Type from, Type to, const std::string& value) {
  const bool narrow = from.kind == Kind::decimal && !is_wide(from);
  const bool widens = narrow && to.kind == Kind::decimal && to.scale >= from.scale &&
                      to.precision - to.scale >= from.precision - from.scale;
  // The plus sheds the column's affinity, which would turn a long decimal beside it into a REAL.
  if (from == to || widens) return "(+" + value + ')';
  if (to.kind == Kind::real && (narrow || from.kind == Kind::integer))
    return fmt::format("CAST({} AS REAL)", value);
  if (from.kind == Kind::timestamp && to.kind == Kind::date) return fmt::format("substr({}, 1, 10)", value);
  return std::nullopt;
}

class SqliteDialect final : public Dialect {
 public:
  SqliteDialect()
      : Dialect({.blob_type = "BLOB",
                 .fence = " LIMIT -1 OFFSET 0",
                 .alters_types = false,
                 .replaces_views = false,
                 .overwrites_deleted = true}) {}

  // SQLite has no schemas, so a dot is part of the name.
  [[nodiscard]] std::string table(std::string_view name) const override { return quote_name(name); }
  [[nodiscard]] std::string temporary(std::string_view name) const override {
    return "temp." + quote_name(name);
  }
  [[nodiscard]] std::string column_type(Type type) const override { return sqlite::column_type(type); }
  [[nodiscard]] std::vector<std::string> ledger_statements(std::string sql) const override {
    return {replace_all(std::move(sql), "{serial}", "INTEGER PRIMARY KEY")};
  }

  [[nodiscard]] bool may_pass_for(Type real, Type seen) const override {
    return (real.kind == Kind::text && seen.is_temporal()) || (is_wide(real) && seen.kind == Kind::text);
  }

  // A declared type only says what SQLite turns values into, by the words that it contains.
  [[nodiscard]] bool holds(const TableShape::Column& declared, const Column& column) const override {
    const std::string words = to_lower(declared.declared);
    const auto has = [&](std::string_view word) { return words.contains(word); };
    if (words.empty() || (has("blob") && !has("int"))) return true;
    const bool makes_text = !has("int") && (has("char") || has("clob") || has("text"));
    const bool makes_real = !has("int") && (has("real") || has("floa") || has("doub"));
    if (is_wide(column.type)) return false;
    if (column.type.kind == Kind::text) return makes_text;
    if (column.type.is_temporal() || column.type.kind == Kind::json) return true;
    return !makes_text && (!makes_real || column_type(column.type) == "REAL");
  }

  [[nodiscard]] std::string foreign_values(const Column& column) const override {
    const std::string name = quote_name(column.name);
    const Type type = column.type;
    if (type.kind == Kind::boolean) return name + " NOT IN (0, 1)";
    if (type.kind == Kind::integer) return fmt::format("typeof({}) NOT IN ('integer', 'null')", name);
    if (type.kind == Kind::real) return fmt::format("typeof({}) IN ('text', 'blob')", name);
    if (type.kind == Kind::decimal)
      return fmt::format("typeof({0}) IN ('text', 'blob') OR {0} <> round({0}, {1})", name, type.scale);
    if (type.kind == Kind::date) return fmt::format("{0} IS NOT date({0})", name);
    if (!type.is_temporal()) return fmt::format("typeof({}) NOT IN ('text', 'null')", name);
    return fmt::format(
        "{0} IS NOT {1}(substr({0}, 1, {2})) || iif(substr({0}, {2} + 1) GLOB '.{3}' AND {0} NOT LIKE "
        "'%.000000', substr({0}, {2} + 1), '')",
        name, type.kind == Kind::time ? "time" : "datetime", type.kind == Kind::time ? 8 : 19,
        "[0-9][0-9][0-9][0-9][0-9][0-9]");
  }

  [[nodiscard]] std::string literal(Value value, Type type) const override {
    if (value.is_null()) return "NULL";
    if (type.kind == Kind::boolean || type.kind == Kind::integer) return fmt::to_string(value.integer());
    std::string text = to_text(value, type);
    if (!type.is_numeric()) return quote_text(text);
    if (type.kind == Kind::decimal && text.size() <= exact_real_digits) return text;
    return function_call({Op::cast, type, {Expr{}}}, std::array{quote_text(text)});
  }

  [[nodiscard]] std::string sort_key(const std::string& sql, Type type) const override {
    return is_wide(type) ? function_call({Op::less, type, {{.type = type}}}, std::array{sql}) : sql;
  }

  [[nodiscard]] std::string operation(const Expr& node, std::span<const std::string> args) const override {
    switch (node.op) {
      case Op::less:
      case Op::at_most:
        return standard(
            node, std::array{sort_key(args[0], node.args[0].type), sort_key(args[1], node.args[1].type)});
      case Op::add:
      case Op::subtract:
      case Op::multiply:
        // With a digit to spare, the error of a REAL stays far below the last place, and is rounded away.
        if (node.type.kind != Kind::decimal || node.type.precision >= exact_real_digits) break;
        return fmt::format("(round({0} * 1e{1}) / 1e{1})", standard(node, args), node.type.scale);
      case Op::cast:
        return plain_cast(node.args[0].type, node.type, args[0]).value_or(function_call(node, args));
      case Op::truncate:
        if (node.args[0].text != "month" || node.type.kind != Kind::date) break;
        return fmt::format("(substr({}, 1, 8) || '01')", args[1]);
      case Op::sum:
      case Op::min:
      case Op::max:
        if (is_wide(node.type)) break;
        return standard(node, args);
      case Op::concat:
      case Op::trim:
      case Op::length:

      case Op::count:
      case Op::count_distinct: return standard(node, args);
      default:
        if (node.op <= Op::among) return standard(node, args);
    }
    return function_call(node, args);
  }
};
}  // namespace

const Dialect& dialect() {
  static const SqliteDialect instance;
  return instance;
}

}  // namespace elek::sqlite
