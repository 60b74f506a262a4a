#pragma once

#include "store/sqlite/connection.h"
#include "store/store.h"

namespace elek::sqlite {

// Transaction::run_guarded.
std::expected<void, std::string> run_guarded(Connection& connection, std::string_view sql, Micros time_limit,
                                             const Transaction::OnRow& on_row);

}  // namespace elek::sqlite
