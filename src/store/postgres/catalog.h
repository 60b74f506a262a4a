// Reading and changing the definitions of tables.
#pragma once

#include "store/store.h"

namespace elek::postgres {

std::vector<std::string> outlines(Transaction& transaction, std::span<const std::string> tables);
// A name without a schema means a temporary table, one in the first schema of the search path, or the
// ledger's.
TableShape describe(Transaction& transaction, std::string_view table, const std::string& ledger_schema);
bool has_table(Transaction& transaction, std::string_view table, const std::string& ledger_schema);
void create_schema(Transaction& transaction, std::string_view name);
void require_names(std::string_view table, const RowLayout& layout);
void create_table(Transaction& transaction, std::string_view table, const RowLayout& layout);
void create_index(Transaction& transaction, std::string_view table, std::span<const Column> columns);
void allow_updates(Transaction& transaction, std::string_view table);
void require_column_name(const std::string& name);
// Changes the table in place, so that it keeps its grants and the views on it.
void reset_model(Transaction& transaction, std::string_view table, std::span<const Column> columns);

}  // namespace elek::postgres
