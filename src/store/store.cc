// The list of stores.
#include "store/store.h"

#include <filesystem>

#include "base/error.h"
#include "store/sqlite/sqlite_store.h"

namespace elek {

std::int64_t Transaction::integer(std::string_view sql, std::initializer_list<SqlValue> parameters) {
  std::int64_t result = 0;
  query(sql, parameters, [&](SqlRow row) { result = row[0].integer(); });
  return result;
}

bool store_exists(const StoreSettings& settings) {
  // What cannot be examined may well exist, and opening it will say what is wrong.
  std::error_code code;
  return std::filesystem::exists(settings.location, code) || code;
}

std::unique_ptr<Store> open_store(const StoreSettings& settings, StoreAccess access,
                                  const Resources& resources) {
  // The location is not repeated, since a URL may hold a password.
  if (settings.location.contains("://") || settings.location.ends_with(".duckdb"))
    throw Error(ErrorKind::usage, "this version of elek stores only in SQLite", {},
                "name a file such as shop.db");
  return sqlite::open(settings, access, resources);
}

}  // namespace elek
