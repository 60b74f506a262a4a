#include "commands/copy/source_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include "commands/init/draft/names.h"
#include "feeds/database/query_feed.h"

namespace elek {
namespace {

using database::Address;

bool is_the_store(const Address& address, const StoreSettings& store) {
  const auto [space, name] = public_name(store);
  std::error_code ignored;
  return space == "file" ? std::filesystem::equivalent(address.url, name, ignored)
                         : name == address.database && space == "postgres://" + address.host;
}

bool is_of_elek(const database::SourceColumn& column) { return column.spelt.name == "_elek_batch"; }

// A larger table is read only once, by its feed, and the store's part in that counts for little.
std::string peek(database::Client& client, const std::string& table,
                 std::vector<database::SourceColumn> columns) {
  constexpr std::int64_t rows_max = 1000;
  database::Relation relation{.table = table};
  for (const database::SourceColumn& column : columns)
    if (looks_like_a_secret(column)) relation.left_out.push_back(column.spelt.name);
  if (relation.left_out.size() == columns.size()) return "";
  if (!relation.left_out.empty()) {
    client.end();
    columns = client.begin(relation);
  }
  Extract rows(spellings_of(columns));
  client.read(fmt::format("1 = 1 LIMIT {}", rows_max + 1), [&](std::string_view cells) { rows.add(cells); });
  return rows.size().rows <= rows_max ? database::digest_of(rows) : "";
}

}  // namespace

DatabaseEntry::DatabaseEntry(const Setting& setting, const std::filesystem::path& folder) : setting(setting) {
  setting.allow_only({"url", "tables", "changes", "into", "tags"});
  address = Address::parse(setting.at("url").text(), folder, setting.at("url").place());
  if (const Setting* tables = setting.find("tables")) patterns = tables->texts();
  if (std::ranges::all_of(patterns, [](const std::string& pattern) { return pattern.starts_with('!'); }))
    patterns.insert(patterns.begin(), "*");
  const Setting* changes = setting.find("changes");
  reads_log = changes != nullptr && changes->choice<bool>({{"log", true}, {"snapshot", false}});
  if (reads_log && address.system != Address::System::postgres)
    changes->fail("elek reads only PostgreSQL's log", "take this out, and each table is read by snapshots");
}

bool DatabaseEntry::has(const std::string& relation) const {
  std::vector<std::string> parts = database::name_parts(relation);
  if (parts.size() == 1)
    parts.insert(parts.begin(), address.system == Address::System::file ? "main" : address.database);
  const std::string whole = fmt::to_string(fmt::join(parts, "."));
  const auto says = [&](bool leaves_out) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return pattern.starts_with('!') == leaves_out &&
             fnmatch(pattern.c_str() + (leaves_out ? 1 : 0),
                     (pattern.contains('.') ? whole : parts.back()).c_str(), FNM_CASEFOLD) == 0;
    });
  };
  return !parts.back().starts_with("_elek_") && says(false) && !says(true);
}

SourceTables read_source_tables(const DatabaseEntry& database, const StoreSettings& store, bool peeks,
                                const Resources& resources) {
  std::unique_ptr<database::Client> client = database::connect(database.address, resources);
  const std::vector<database::ForeignKey> foreign_keys = client->foreign_keys();
  const bool is_shared = is_the_store(database.address, store);
  SourceTables tables;
  for (const database::CatalogueEntry& entry : client->catalogue()) {
    if (!database.has(entry.name)) continue;
    SourceTable table{.key = entry.key, .has_a_log = entry.has_a_log};
    try {
      table.columns = client->begin({.table = entry.name});
      if (peeks && !(database.reads_log && entry.has_a_log))
        table.rows_digest = peek(*client, entry.name, table.columns);
      client->end();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      tables.emplace(entry.name, std::unexpected(error));
      client.reset();
      client = database::connect(database.address, resources);
      continue;
    }
    if (is_shared && std::ranges::any_of(table.columns, is_of_elek)) continue;
    for (const database::ForeignKey& key : foreign_keys)
      if (key.table == entry.name) table.links.push_back({key.parent, key.from, key.to});
    tables.emplace(entry.name, std::move(table));
  }
  return tables;
}

bool looks_like_a_secret(const database::SourceColumn& column) {
  static const RE2 secret(
      R"((^|_)(\w*pass(word|wd|phrase|code|hash)\w*|pwd?|pswd|pass_hash|(user|admin|login|db|smtp)_pass|\w*secrets?|\w*tokens?|credentials?|jwt|salt|otp|totp|)"
      R"(cvv|cvc|(api|access|private|auth|session|encryption|signing)_?keys?|(recovery|backup)_codes?)(_|\d|$)|^pass$)");
  static const RE2 about_one(
      R"(_(ids?|at|on|type|kind|name|count|expiry|expires|status|policy|url|symbol|scopes?)$)");
  const std::string name = plain_name(column.spelt.name);
  return (column.type.kind == Kind::text || column.type.kind == Kind::json) &&
         RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, about_one);
}

}  // namespace elek
