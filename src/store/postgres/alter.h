// Changes of a loaded table. They are made in place, so that it keeps its grants. See TablePort.
#pragma once

#include "store/store.h"

namespace elek::postgres {

void rebuild_table(Transaction& transaction, std::string_view table, const RowLayout& layout);
// The server lets no column change or go that a view reads.
void require_no_views(Transaction& transaction, std::string_view table, std::span<const std::string> columns);
void widen_column(Transaction& transaction, std::string_view table, const Column& column);

}  // namespace elek::postgres
