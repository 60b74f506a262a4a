#include "store/postgres/catalog.h"

#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/error.h"
#include "store/table_sql.h"

namespace elek::postgres {
namespace {

TableShape::Column read_column(SqlRow row) {
  static const std::map<std::string_view, Kind> kinds{
      {"bool", Kind::boolean}, {"int2", Kind::integer},        {"int4", Kind::integer},
      {"int8", Kind::integer}, {"float8", Kind::real},         {"numeric", Kind::decimal},
      {"text", Kind::text},    {"varchar", Kind::text},        {"date", Kind::date},
      {"time", Kind::time},    {"timestamp", Kind::timestamp}, {"timestamptz", Kind::timestamp},
      {"uuid", Kind::text},    {"json", Kind::json},           {"jsonb", Kind::json}};
  TableShape::Column column{.name = row[0].text(),
                            .declared = row[1].text(),
                            .required = row[4].integer() != 0,
                            .has_default = row[5].integer() != 0,
                            .sorts_as_bytes = row[6].integer() != 0,
                            .has_own_equality = row[7].integer() != 0,
                            .generated = row[8].integer() != 0};
  const std::string_view name = row[2].bytes();
  column.is_always_identity = row[10].integer() != 0;
  column.is_uuid = name == "uuid";
  column.sorts_as_bytes &= !column.is_uuid;  // it cannot be compared with text
  const auto modifier = static_cast<int>(row[3].integer());
  const auto kind = kinds.find(name);
  if (kind == kinds.end()) return column;
  column.type = {kind->second};
  if (name == "int2" || name == "int4") column.limit = name == "int2" ? 0x7fff : 0x7fff'ffff;
  if (modifier < 0) return column;
  // A length, or a precision and a scale, are kept with 4 added. A time with fewer places would be rounded.
  if (name == "varchar") column.limit = modifier - 4;
  if (name == "numeric") column.type = {Kind::decimal, (modifier - 4) / 0x1'0000, (modifier - 4) % 0x1'0000};
  if (column.type->is_temporal() && modifier < 6) column.type.reset();
  return column;
}

// PostgreSQL would cut it short without a word.
void require_short(std::string_view name) {
  constexpr std::size_t name_bytes_max = 63;
  if (name.size() > name_bytes_max)
    throw Error(ErrorKind::usage,
                fmt::format("the name {} is longer than the {} bytes that PostgreSQL allows",
                            quote_name(name), name_bytes_max),
                {}, "shorten it");
}

}  // namespace

void require_column_name(const std::string& name) {
  require_short(name);
  constexpr std::array<std::string_view, 6> reserved{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
  if (std::ranges::contains(reserved, name))
    throw Error(ErrorKind::usage, fmt::format("PostgreSQL keeps the column name {} for itself", name), {},
                "rename the column, and list the sender's name for it under the source's columns");
}

bool has_table(Transaction& transaction, std::string_view table, const std::string& ledger_schema) {
  return transaction.integer(
             "SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = "
             "to_regclass(?) "
             "AND (? = 1 OR relpersistence = 't' OR nspname IN (current_schema(), ?))",
             {transaction.dialect().table(table), table.contains('.'), ledger_schema}) != 0;
}

std::vector<std::string> outlines(Transaction& transaction, std::span<const std::string> tables) {
  std::vector<std::string> found(tables.size());
  if (tables.empty()) return found;
  std::vector<std::string> names(tables.size());
  std::ranges::transform(tables, names.begin(), [&](const std::string& table) {
    return quote_text(transaction.dialect().table(table));
  });
  // Any ALTER gives the catalog's row a new xmin.
  transaction.query(
      fmt::format(
          "SELECT place, concat_ws(' ', c.oid, relpersistence, relrowsecurity, (SELECT "
          "string_agg(a.xmin::text, ' ' "
          "ORDER BY attnum) FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0), (SELECT "
          "count(*) FROM pg_index WHERE indrelid = c.oid)) FROM unnest(ARRAY[{}]) WITH ORDINALITY AS t "
          "(name, place) JOIN pg_class c ON c.oid = to_regclass(name)",
          fmt::join(names, ", ")),
      {}, [&](SqlRow row) { found[static_cast<std::size_t>(row[0].integer() - 1)] = row[1].text(); });
  return found;
}

TableShape describe(Transaction& transaction, std::string_view table, const std::string& ledger_schema) {
  TableShape shape;
  const std::string name = transaction.dialect().table(table);
  transaction.query(
      "SELECT attname, format_type(atttypid, atttypmod), typname, atttypmod, attnotnull, "
      "atthasdef OR attidentity <> '', attcollation IN (0, 'pg_catalog.\"C\"'::regcollation), "
      "NOT collisdeterministic, attgenerated <> '', row_security_active(attrelid), attidentity = 'a' "
      "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = attrelid "
      "JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_collation o ON o.oid = attcollation "
      "WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped "
      "AND (? = 1 OR relpersistence = 't' OR nspname IN (current_schema(), ?)) ORDER BY attnum",
      {name, table.contains('.'), ledger_schema}, [&](SqlRow row) {
        shape.columns.push_back(read_column(row));
        shape.hides_rows = row[9].integer() != 0;
      });
  if (shape.columns.empty()) return shape;
  shape.is_unlogged =
      transaction.integer(
          "SELECT count(*) FROM pg_class WHERE relpersistence = 'u' AND (oid = to_regclass(?) "
          "OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass(?))))",
          {name, name}) != 0;
  transaction.query(
      "SELECT place, attname FROM pg_index, unnest(indkey) WITH ORDINALITY AS k (number, place), "
      "pg_attribute "
      "WHERE indrelid = to_regclass(?) AND attrelid = indrelid AND attnum = number AND place <= indnkeyatts "
      "AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL ORDER BY indexrelid, place",
      {name}, [&](SqlRow row) {
        if (row[0].integer() == 1) shape.keys.emplace_back();
        shape.keys.back().push_back(row[1].text());
      });
  return shape;
}

// IF NOT EXISTS needs the right to create schemas even if there is nothing to do, and is not safe beside
// another run.
void create_schema(Transaction& transaction, std::string_view name) {
  const auto exists = [&] {
    return transaction.integer("SELECT count(*) FROM pg_namespace WHERE nspname = ?", {name}) != 0;
  };
  if (exists()) return;
  transaction.lock_ledger();
  if (!exists()) transaction.execute("CREATE SCHEMA " + quote_name(name));
}

void require_names(std::string_view table, const RowLayout& layout) {
  require_short(table.substr(0, table.find('.')));
  require_short(table.substr(table.find('.') + 1));
  for (const RowLayout::Slot& slot : layout.slots()) require_column_name(slot.column.name);
}

void create_table(Transaction& transaction, std::string_view table, const RowLayout& layout) {
  const std::size_t dot = table.find('.');
  require_names(table, layout);
  if (dot != std::string_view::npos) create_schema(transaction, table.substr(0, dot));
  // In the order of their bytes, keys arrive sorted for the index, and no upgrade of a locale can reorder it.
  transaction.execute(
      fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({}))", transaction.dialect().table(table),
                  table_definition(layout, transaction.dialect(), " COLLATE \"C\""), names_of(layout.key())));
}

void create_index(Transaction& transaction, std::string_view table, std::span<const Column> columns) {
  // A B-tree refuses long values. A hash index takes any, but only one column.
  const auto text = std::ranges::find(columns, Type{Kind::text}, &Column::type);
  const bool hashed = text != columns.end();
  if (hashed) columns = {text, 1};
  std::string names;
  for (const Column& column : columns) names += column.name + '\n';
  const std::string name = transaction.dialect().table(table);
  if (transaction.integer("SELECT count(*) FROM pg_index WHERE indrelid = to_regclass(?) AND indisvalid AND "
                          "indpred IS NULL AND indexprs IS NULL "
                          "AND starts_with((SELECT string_agg(attname || chr(10), '' ORDER BY place) FROM "
                          "unnest(indkey) WITH ORDINALITY AS k (number, place) "
                          "JOIN pg_attribute ON attrelid = indrelid AND attnum = number), ?)",
                          {name, names}) == 0)
    transaction.execute(fmt::format("CREATE INDEX ON {} USING {} ({})", name, hashed ? "hash" : "btree",
                                    quote_names(columns)));
}

// A publication of all tables makes the server refuse any update without a replica identity.
void allow_updates(Transaction& transaction, std::string_view table) {
  const std::string name = transaction.dialect().table(table);
  if (transaction.integer("SELECT count(*) FROM pg_class c WHERE oid = to_regclass(?) AND relkind = 'r' AND "
                          "relreplident = 'd' "
                          "AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)",
                          {name}) != 0)
    transaction.execute(fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", name));
}

void reset_model(Transaction& transaction, std::string_view table, std::span<const Column> columns) {
  require_short(table);
  for (const Column& column : columns) require_column_name(column.name);
  const std::string name = transaction.dialect().table(table);
  const TableShape shape = transaction.describe(table);
  if (shape.columns.empty()) transaction.Transaction::reset_model(table, columns);
  allow_updates(transaction, table);
  if (shape.columns.empty()) return;

  // Columns can only be added at the end. So they keep their order only if nothing hangs on the single ones.
  const bool in_use =
      transaction.integer(
          "SELECT EXISTS (SELECT FROM pg_depend WHERE refobjid = to_regclass(?) AND classid = "
          "'pg_rewrite'::regclass) "
          "OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass(?) AND attacl IS NOT NULL)",
          {name, name}) != 0;
  transaction.execute("DELETE FROM " + name);
  std::vector<Column> missing(columns.begin(), columns.end());
  for (const TableShape::Column& old : shape.columns) {
    const auto wanted = std::ranges::find(missing, old.name, &Column::name);
    if (wanted == missing.end() || (!in_use && wanted != missing.begin())) {
      transaction.execute(fmt::format("ALTER TABLE {} DROP COLUMN {}", name, quote_name(old.name)));
      continue;
    }
    // A query that gave no values says nothing of their type.
    const bool may_stay = wanted->untyped && old.type && old.type->is_numeric() == wanted->type.is_numeric();
    if (old.type != wanted->type && !may_stay)
      transaction.execute(fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {} USING NULL", name,
                                      quote_name(old.name), transaction.dialect().column_type(wanted->type)));
    missing.erase(wanted);
  }
  for (const Column& column : missing)
    transaction.execute(
        fmt::format("ALTER TABLE {} ADD COLUMN {}", name, transaction.column_definitions({&column, 1})));
}

}  // namespace elek::postgres
