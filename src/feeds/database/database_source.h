#pragma once

#include "batch/writing/source.h"

namespace elek {

// A table or query of PostgreSQL, MySQL, SQLite or DuckDB: by snapshots, behind a cursor, or from the log.
std::shared_ptr<const Source> read_database_source(const Setting& table, const std::filesystem::path& folder,
                                                   TableSettings& settings,
                                                   std::vector<std::string>& warnings);
MergePolicy policy_of_databases(const Setting& source, bool has_key);

}  // namespace elek
