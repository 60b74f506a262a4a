#include "feeds/database/client.h"

#include <fmt/format.h>

#include <fstream>

#include "base/append.h"
#include "base/hash.h"
#include "base/io/module.h"
#include "feeds/database/duckdb_client.h"
#include "feeds/database/sqlite_client.h"

namespace elek::database {

std::string Client::at_or_past(const std::string& column, const std::string& value, bool is_moment) const {
  return fmt::format("{0} >= {1} OR {0} IS NULL", quote_name(column),
                     is_moment ? "TIMESTAMP " + quote_text(value) : value);
}

// Each client ends its statement with the condition.
void Client::read_first(std::int64_t rows, const OnRow& on_row) {
  read(fmt::format("1 = 1 LIMIT {}", rows), on_row);
}

std::string Client::quoted(const std::string& column) const { return quote_name(column); }

std::unique_ptr<Client> connect(const Address& address, const Resources& resources) {
  if (address.system == Address::System::postgres) return module<PostgresSourceModule>().connect(address);
  if (address.system == Address::System::mysql) return module<MysqlModule>().connect(address);
  if (std::error_code ignored; !std::filesystem::is_regular_file(address.url, ignored))
    throw Error(ErrorKind::unavailable, "there is no such database file", {address.name},
                "check the source's url, or run again when the file is back");
  // Closing a file ends all of this process's locks on it, so that of the store is not looked into.
  return address.url.ends_with(".duckdb") || (!is_sqlite_file(address.url) && Address::is_one(address.url))
             ? open_duckdb(address, resources)
             : open_sqlite(address);
}

void require_readable(std::span<const WithheldColumn> withheld, const Input& input) {
  for (const WithheldColumn& column : withheld)
    if (input.flattener->names().find(column.name) != ColumnNames::none) throw Error(column.refusal);
}

std::string shape_of(std::span<const SourceColumn> columns) {
  std::string text;
  for (const SourceColumn& column : columns)
    text += fmt::format("{}\t{}\n", column.spelt.name, column.type.name());
  return fmt::format("{:016x}", hash_of(text));
}

void DatabaseSettings::require_shape(std::span<const SourceColumn> columns) const {
  if (!shape.empty() && shape != shape_of(columns))
    throw Error(ErrorKind::unavailable, "the columns of " + relation.table + " have just changed",
                {address.name}, "the next elek run follows that");
}

std::vector<Extract::Column> spellings_of(std::span<const SourceColumn> columns) {
  std::vector<Extract::Column> spelt(columns.size());
  std::ranges::transform(columns, spelt.begin(), &SourceColumn::spelt);
  return spelt;
}

void add_to_catalogue(std::vector<CatalogueEntry>& tables, const std::string& table,
                      const std::string& column, bool is_key, bool is_required) {
  if (tables.empty() || tables.back().name != table) tables.push_back({table});
  if (is_key) tables.back().key.push_back(column);
  if (is_key || is_required) tables.back().required.push_back(column);
}

void add_to_foreign_keys(std::vector<ForeignKey>& keys, ForeignKey column) {
  if (keys.empty() || keys.back().table != column.table || keys.back().name != column.name)
    return keys.push_back(std::move(column));
  append_all(keys.back().from, column.from);
  append_all(keys.back().to, column.to);
}

Type decimal_type(int precision, int scale) {
  if (precision < 1 || scale < 0 || scale > precision) return {Kind::decimal, decimal_digits_max, 9};
  return precision <= decimal_digits_max ? Type{Kind::decimal, precision, scale}
                                         : Type{Kind::decimal, decimal_digits_max, std::min(scale, 18)};
}

Type type_to_store(const SourceColumn& column) {
  // The source sets no digits, and PostgreSQL gives a quotient up to 20 places.
  return column.type == decimal_type(0, 0) ? Type{Kind::decimal, decimal_digits_max, 20} : column.type;
}

std::uint64_t DatabaseSettings::identity() const {
  return hash_of(fmt::format("{}\n{}\n{}\n{}\n{}", std::to_underlying(reads),
                             reads == Reads::log ? "" : address.name, relation.table, relation.query,
                             cursor));
}

}  // namespace elek::database
