#include "store/duckdb/catalog.h"

#include <fmt/format.h>
#include "base/text.h"
#include "base/unicode.h"
#include "store/duckdb/dialect.h"

namespace elek::duckdb {

Catalog::Listed* Catalog::find(Statements& transaction, std::string_view table) {
  if (!listed_) {
    std::map<std::string, Listed> all;
    transaction.query(
        "SELECT schema_name || '.' || view_name, '', 0 FROM duckdb_views() WHERE NOT internal UNION ALL "
        "SELECT schema_name || '.' || table_name, sql, index_count + check_constraint_count "
        "FROM duckdb_tables() WHERE NOT internal",
        {}, [&](SqlRow row) { all[to_lower(row[0].bytes())] = {row[1].text(), row[2].integer()}; });
    listed_ = std::move(all);
  }
  const auto found = listed_->find((table.contains('.') ? "" : "main.") + to_lower(table));
  return found != listed_->end() ? &found->second : nullptr;
}

std::string Catalog::outline(Statements& transaction, std::string_view table) {
  const Listed* listed = find(transaction, table);
  return listed != nullptr ? listed->definition + std::to_string(listed->constraints) : "";
}

TableShape Catalog::describe(Statements& transaction, std::string_view table) {
  Listed* listed = find(transaction, table);
  if (listed == nullptr) return {};
  if (listed->shape) return *listed->shape;
  TableShape shape;
  shape.may_refuse_rows = listed->constraints != 0;
  const std::string& definition = listed->definition;
  transaction.query("DESCRIBE " + dialect().table(table), {}, [&](SqlRow row) {
    shape.columns.push_back({.name = row[0].text(),
                             .declared = row[1].text(),
                             .required = row[2].bytes() == "NO",
                             .has_default = !row[4].is_null()});
    interpret_type(shape.columns.back());
  });
  // Only the statement that would make the table tells these.
  for (TableShape::Column& column : shape.columns) {
    const auto is_declared = [&](std::string_view word) {
      const std::string rest = fmt::format(" {} {}", column.declared, word);
      return definition.contains(quote_name(column.name) + rest) ||
             definition.contains('(' + column.name + rest) || definition.contains(", " + column.name + rest);
    };
    column.has_own_equality = is_declared("COLLATE");
    column.generated = is_declared("GENERATED");
  }
  return *(listed->shape = std::move(shape));
}

bool changes_catalog(std::string_view sql) {
  // A statement of the ledger's format may start with a comment.
  return std::ranges::none_of(
      std::array{"SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "DESCRIBE", "COMMIT"},
      [&](std::string_view word) { return sql.starts_with(word); });
}

}  // namespace elek::duckdb
