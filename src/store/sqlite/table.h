#pragma once

#include <memory>
#include <string>

#include "store/sqlite/connection.h"
#include "store/store.h"

namespace elek::sqlite {

// Both take the table's name in quotes.
std::string create_table_sql(const std::string& table, const RowLayout& layout);
std::unique_ptr<TableRows> open_table(Connection& connection, std::string table, const RowLayout& layout);

}  // namespace elek::sqlite
