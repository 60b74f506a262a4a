// Changes of a loaded table. They are made in place, so that it keeps its grants. See TablePort.
#pragma once

#include "store/store.h"

namespace elek::postgres {

void rebuild_table(Transaction& transaction, std::string_view table, const RowLayout& layout);
void widen_column(Transaction& transaction, std::string_view table, const Column& column);

}  // namespace elek::postgres
