// The tables of one entry of `databases`, as the source has them now.
#pragma once

#include <expected>

#include "feeds/database/client.h"

namespace elek {

struct DatabaseEntry {
  DatabaseEntry(const Setting& setting, const std::filesystem::path& folder);

  // Whether its `tables` take in a table of the catalogue.
  [[nodiscard]] bool has(const std::string& relation) const;

  const Setting& setting;
  database::Address address;
  std::vector<std::string> patterns;
  bool reads_log = false;
};

struct SourceTable {
  struct Link {
    std::string parent;  // a relation
    std::vector<std::string> from;
    std::vector<std::string> to;
  };

  std::vector<database::SourceColumn> columns;
  std::vector<std::string> key;
  bool has_a_log = false;
  std::vector<Link> links;
  std::string rows_digest;  // as in CopiedTable
};

// By relation, each with what keeps its columns from being read if anything does. Throws if the catalogue
// cannot be. Where the source is the store too, elek's tables are left out.
using SourceTables = std::map<std::string, std::expected<SourceTable, Error>>;
SourceTables read_source_tables(const DatabaseEntry& database, const StoreSettings& store, bool peeks,
                                const Resources& resources);

// By its name and its type.
bool looks_like_a_secret(const database::SourceColumn& column);

}  // namespace elek
