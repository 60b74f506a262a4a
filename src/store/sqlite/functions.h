#pragma once

#include "store/sqlite/connection.h"
#include "store/staged_query.h"
#include "types/expr/expr.h"

namespace elek::sqlite {

// What SQLite lacks or means otherwise, added to each connection: exact decimals, checked integers,
// Unicode and time zones. The last argument of each elek_ function names its types and its result's.
void add_functions(Connection& connection);
std::string function_call(const Expr& node, std::span<const std::string> args);

// Counts rows as they pass, so that a trace takes no second pass.
std::vector<StagedQuery::Tally> insert_counted(Connection& connection, const std::string& table,
                                               const StagedQuery& query);

}  // namespace elek::sqlite
