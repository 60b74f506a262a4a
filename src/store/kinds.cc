// The list of stores.
#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "store/duckdb/duckdb_store.h"
#include "store/postgres/postgres_store.h"
#include "store/sqlite/sqlite_store.h"

namespace elek {
namespace {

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

std::pair<std::string, std::string> name_of_file(const StoreSettings& settings) {
  return {"file", std::filesystem::absolute(settings.location).lexically_normal().string()};
}

struct StoreKind {
  std::string_view scheme;  // of a server's URL
  std::string_view ending;  // or of a file's name
  std::unique_ptr<Store> (*open)(const StoreSettings&, StoreAccess, const Resources&);
  std::pair<std::string, std::string> (*public_name)(const StoreSettings&) = name_of_file;
};

// The first that fits is taken.
constexpr std::array store_kinds{
    StoreKind{"postgresql://", "", postgres::open, postgres::public_name},
    StoreKind{"postgres://", "", postgres::open, postgres::public_name},
    StoreKind{"", ".duckdb", duckdb::open},
    StoreKind{"", "", sqlite::open},
};

const StoreKind* kind_at(std::string_view location) {
  const auto* found = std::ranges::find_if(store_kinds, [&](const StoreKind& kind) {
    if (!kind.scheme.empty()) return location.starts_with(kind.scheme);
    return !looks_like_a_server(location) && to_lower(location).ends_with(kind.ending);
  });
  return found != store_kinds.end() ? found : nullptr;
}

}  // namespace

std::pair<std::string, std::string> public_name(const StoreSettings& settings) {
  const StoreKind* kind = kind_at(settings.location);
  if (kind == nullptr) return {"file", ""};
  return kind->public_name(settings);
}

bool store_exists(const StoreSettings& settings) {
  // What cannot be examined may well exist, and opening it will say what is wrong.
  std::error_code code;
  return settings.location.contains("://") || std::filesystem::exists(settings.location, code) || code;
}

std::unique_ptr<Store> open_store(const StoreSettings& settings, StoreAccess access,
                                  const Resources& resources) {
  if (const StoreKind* kind = kind_at(settings.location)) return kind->open(settings, access, resources);
  // The location is not repeated, since it may hold a password.
  throw Error(ErrorKind::usage, "elek knows no store of this kind", {},
              "name a file such as shop.db or shop.duckdb, or postgresql://user@host/database");
}

}  // namespace elek
