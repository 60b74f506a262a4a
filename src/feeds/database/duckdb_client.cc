// Reads a DuckDB file as a store is read, and has DuckDB spell the values.
#include "feeds/database/duckdb_client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/io/module.h"
#include "base/text.h"
#include "feeds/database/sqlite_client.h"
#include "store/modules.h"

namespace elek::database {
namespace {

class DuckdbClient final : public Client {
 public:
  DuckdbClient(const Address& address, const Resources& resources)
      : name_(address.name),
        store_(module<DuckdbModule>().open({address.url}, StoreAccess::read, resources)),
        transaction_(store_->read()) {}

  std::vector<SourceColumn> begin(const Relation& relation) override {
    const std::string from =
        relation.query.empty()
            ? fmt::to_string(fmt::join(std::views::transform(name_parts(relation.table), quote_name), "."))
            : relation.as_subquery();
    std::vector<SourceColumn> columns;
    std::vector<std::string> spelt;
    query("DESCRIBE SELECT * FROM " + from, [&](SqlRow row) {
      if (relation.leaves_out(row[0].bytes())) return;
      const std::string type = row[1].text();
      const std::string name = quote_name(row[0].bytes());
      const bool is_nested = type.ends_with(']') || type.starts_with("STRUCT") || type.starts_with("MAP") ||
                             type.starts_with("UNION");
      columns.push_back(column_of_declared_type(row[0].text(), is_nested ? "json" : type));
      columns.back().spelt.is_array = type.ends_with(']');
      spelt.push_back(type == "BLOB"
                          ? fmt::format("'\\x' || lower(hex({}))", name)
                          : fmt::format("CAST({} AS VARCHAR)", is_nested ? "to_json(" + name + ')' : name));
    });
    select_ = fmt::format("SELECT {} FROM {}", fmt::join(spelt, ", "), from);
    return columns;
  }

  void read(const std::string& condition, const OnRow& on_row) override {
    CellLine line;
    query(condition.empty() ? select_ : select_ + " WHERE " + condition, [&](SqlRow row) {
      line.clear();
      for (const SqlValue& cell : row)
        cell.is_null() ? line.add_escaped(CellLine::null) : line.add(cell.bytes());
      on_row(line.view());
    });
  }

  void end() override {}

  std::vector<CatalogueEntry> catalogue() override {
    std::vector<CatalogueEntry> tables;
    query(
        "SELECT CASE WHEN c.schema_name = 'main' THEN '' ELSE c.schema_name || '.' END || c.table_name AS "
        "name, c.column_name, "
        "list_position(k.constraint_column_names, c.column_name) AS place, NOT c.is_nullable FROM "
        "duckdb_columns() c "
        "JOIN duckdb_tables() t ON t.table_oid = c.table_oid LEFT JOIN duckdb_constraints() k ON k.table_oid "
        "= c.table_oid AND "
        "k.constraint_type = 'PRIMARY KEY' WHERE c.database_name = current_database() ORDER BY name, place",
        [&](SqlRow row) {
          add_to_catalogue(tables, row[0].text(), row[1].text(), row[2].integer() != 0,
                           row[3].integer() != 0);
        });
    return tables;
  }

  std::vector<std::string> views() override {
    std::vector<std::string> names;
    query(
        R"(SELECT CASE WHEN schema_name = 'main' THEN '' ELSE schema_name || '.' END || view_name
           FROM duckdb_views() WHERE database_name = current_database() AND NOT internal ORDER BY 1)",
        [&](SqlRow row) { names.push_back(row[0].text()); });
    return names;
  }

  // DuckDB has none from one schema to another.
  std::vector<ForeignKey> foreign_keys() override {
    std::vector<ForeignKey> keys;
    query(
        R"(SELECT CASE WHEN schema_name = 'main' THEN '' ELSE schema_name || '.' END, table_name, referenced_table,
                  constraint_name, unnest(constraint_column_names), unnest(referenced_column_names)
           FROM duckdb_constraints() WHERE database_name = current_database() AND constraint_type = 'FOREIGN KEY')",
        [&](SqlRow row) {
          add_to_foreign_keys(keys, {row[0].text() + row[1].text(),
                                     row[0].text() + row[2].text(),
                                     row[3].text(),
                                     {row[4].text()},
                                     {row[5].text()}});
        });
    return keys;
  }

 private:
  void query(const std::string& sql, const Transaction::OnRow& on_row) {
    try {
      transaction_->query(sql, {}, on_row);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::unavailable || error.kind() == ErrorKind::interrupted ||
          error.fault() == Fault::memory)
        throw;
      throw Error(ErrorKind::usage, error.what(), {name_}, "check the source's table or query");
    }
  }

  std::string name_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Transaction> transaction_;
  std::string select_;
};

}  // namespace

std::unique_ptr<Client> open_duckdb(const Address& address, const Resources& resources) {
  return std::make_unique<DuckdbClient>(address, resources);
}

}  // namespace elek::database
