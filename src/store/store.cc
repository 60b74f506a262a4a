// The list of stores.
#include "store/store.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>
#include "base/error.h"
#include "base/text.h"
#include "store/cells.h"
#include "store/duckdb/duckdb_store.h"
#include "store/postgres/errors.h"
#include "store/postgres/postgres_store.h"
#include "store/sqlite/sqlite_store.h"

namespace elek {
namespace {

bool is_postgres(std::string_view location) {
  return location.starts_with("postgresql://") || location.starts_with("postgres://");
}

// A URL, also a mistyped one, or a connection string.
bool looks_like_a_server(std::string_view location) {
  const std::string lower = to_lower(location);
  const bool has_login = std::ranges::any_of(split(lower, '/'), [](std::string_view part) {
    return part.contains('@') && part.find(':') < part.rfind('@');
  });
  return has_login ||
         std::ranges::any_of(std::array{"://", "postgres:", "postgresql:", "dbname=", "password="},
                             [&](const char* sign) { return lower.contains(sign); });
}

}  // namespace

std::string past_time_limit(Micros time_limit) {
  return fmt::format("it ran past its time limit of {}s", static_cast<double>(time_limit) / second);
}

std::int64_t Transaction::integer(std::string_view sql, std::initializer_list<SqlValue> parameters) {
  std::int64_t result = 0;
  query(sql, parameters, [&](SqlRow row) { result = row[0].integer(); });
  return result;
}

void Transaction::select(std::string_view sql, std::span<const Type> types, const OnTypedRow& on_row) {
  std::vector<Value> values(types.size());
  run(sql, {}, [&](SqlRow row) {
    for (std::size_t column = 0; column < types.size(); ++column)
      values[column] = stored_value(row[column], types[column]);
    on_row(values);
  });
}

std::string Transaction::column_definitions(std::span<const Column> columns) const {
  std::string list;
  for (const Column& column : columns)
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", quote_name(column.name),
                        dialect().column_type(column.type));
  return list;
}

void Transaction::reset_model(std::string_view table, std::span<const Column> columns) {
  execute("DROP TABLE IF EXISTS " + dialect().table(table));
  execute(fmt::format("CREATE TABLE {} ({})", dialect().table(table), column_definitions(columns)));
}

std::pair<std::string, std::string> public_name(const StoreSettings& settings) {
  if (!is_postgres(settings.location))
    return {"file", looks_like_a_server(settings.location)
                        ? ""
                        : std::filesystem::absolute(settings.location).lexically_normal().string()};
  std::string name =
      postgres::name_of_store(settings.location).substr(std::string_view("postgresql://").size());
  const std::string database = name.substr(name.rfind('/') + 1);
  name.resize(name.rfind('/'));
  name.erase(0, name.rfind('@') + 1);
  return {"postgres://" + (name.empty() ? "localhost" : name) + (name.contains(':') ? "" : ":5432"),
          database};
}

bool store_exists(const StoreSettings& settings) {
  // What cannot be examined may well exist, and opening it will say what is wrong.
  std::error_code code;
  return settings.location.contains("://") || std::filesystem::exists(settings.location, code) || code;
}

std::unique_ptr<Store> open_store(const StoreSettings& settings, StoreAccess access,
                                  const Resources& resources) {
  if (is_postgres(settings.location)) return postgres::open(settings, access);
  // The location is not repeated, since it may hold a password.
  if (looks_like_a_server(settings.location))
    throw Error(ErrorKind::usage, "elek knows no store of this kind", {},
                "name a file such as shop.db or shop.duckdb, or postgresql://user@host/database");
  if (to_lower(settings.location).ends_with(".duckdb")) return duckdb::open(settings, access, resources);
  return sqlite::open(settings, access, resources);
}

}  // namespace elek
