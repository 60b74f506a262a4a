// The list of stores.
#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/io/file.h"
#include "base/io/module.h"
#include "base/text.h"
#include "store/modules.h"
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
  if (settings.location.empty()) return {"file", ""};
  return {"file", std::filesystem::absolute(settings.location).lexically_normal().string()};
}

std::pair<std::string, std::string> name_of_postgres(const StoreSettings& settings) {
  return module<PostgresModule>().public_name(settings);
}

template <typename Module>
std::unique_ptr<Store> open_in(const StoreSettings& settings, StoreAccess access,
                               const Resources& resources) {
  return module<Module>().open(settings, access, resources);
}

struct StoreKind {
  std::string_view scheme;  // of a server's URL
  std::string_view ending;  // or of a file's name
  std::unique_ptr<Store> (*open)(const StoreSettings&, StoreAccess, const Resources&);
  std::pair<std::string, std::string> (*public_name)(const StoreSettings&) = name_of_file;
};

// The first that fits is taken.
constexpr std::array store_kinds{
    StoreKind{"postgresql://", "", open_in<PostgresModule>, name_of_postgres},
    StoreKind{"postgres://", "", open_in<PostgresModule>, name_of_postgres},
    StoreKind{"", ".duckdb", open_in<DuckdbModule>},
    StoreKind{"", "", sqlite::open},
};

// A store that has such a name already still opens.
bool is_named_like_data(const StoreSettings& settings) {
  constexpr std::array endings{"/",      ".parquet", ".pq",   ".csv",     ".tsv",   ".json",
                               ".jsonl", ".ndjson",  ".avro", ".orc",     ".arrow", ".feather",
                               ".xlsx",  ".gz",      ".zst",  ".iceberg", ".delta"};
  std::error_code ignored;
  return std::filesystem::is_directory(settings.location, ignored) ||
         (!store_exists(settings) && std::ranges::any_of(endings, [&](const char* ending) {
           return to_lower(settings.location).ends_with(ending);
         }));
}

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

std::string default_schema(const StoreSettings& settings) {
  const StoreKind* kind = kind_at(settings.location);
  return kind == nullptr || kind->scheme.empty() ? "" : module<PostgresModule>().default_schema(settings);
}

bool store_exists(const StoreSettings& settings) {
  // What cannot be examined may well exist, and opening it will say what is wrong.
  std::error_code code;
  return settings.location.contains("://") || std::filesystem::exists(settings.location, code) || code;
}

namespace {

// SQLite gives the files that it makes later the mode of the database.
void keep_files_from_others(const std::string& location) {
  for (const char* ending : {"", "-wal", "-shm", "-journal", ".wal"}) keep_from_others(location + ending);
}

}  // namespace

std::unique_ptr<Store> open_store(const StoreSettings& settings, StoreAccess access,
                                  const Resources& resources) {
  const StoreKind* kind = kind_at(settings.location);
  if (kind != nullptr && kind->scheme.empty() && is_named_like_data(settings))
    throw Error(ErrorKind::usage, "this is named like a folder or a data file, but a store is a database",
                {settings.location},
                "name a file such as shop.db or shop.duckdb; for a lake, add exports to the pipeline");
  const std::filesystem::path folder = std::filesystem::path(settings.location).parent_path();
  if (std::error_code code; kind != nullptr && kind->scheme.empty() && !folder.empty() &&
                            !std::filesystem::exists(folder, code) && !code)
    throw Error(ErrorKind::unavailable, "the store cannot be opened", {settings.location},
                "check that its folder exists");
  if (kind != nullptr) {
    auto store = kind->open(settings, access, resources);
    if (settings.is_private && access == StoreAccess::write && kind->scheme.empty())
      keep_files_from_others(settings.location);
    return store;
  }
  // The location is not repeated, since it may hold a password.
  throw Error(ErrorKind::usage, "elek knows no store of this kind", {},
              "name a file such as shop.db or shop.duckdb, or postgresql://user@host/database");
}

}  // namespace elek
