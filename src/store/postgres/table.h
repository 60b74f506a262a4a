#pragma once

#include "store/postgres/connection.h"

namespace elek::postgres {

std::unique_ptr<TableRows> open_table(Transaction& transaction, Connection& connection,
                                      std::string_view table, const RowLayout& layout);

}  // namespace elek::postgres
