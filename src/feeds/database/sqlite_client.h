#pragma once

#include "feeds/database/client.h"

namespace elek::database {

// Asks SQLite itself, which keeps this process's locks on the file.
bool is_sqlite_file(const std::string& path);
std::unique_ptr<Client> open_sqlite(const Address& address);

// By the name that a column is declared with, in SQLite or DuckDB.
SourceColumn column_of_declared_type(std::string name, std::string_view declared);

}  // namespace elek::database
