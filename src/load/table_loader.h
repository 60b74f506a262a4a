#pragma once

#include "load/merger.h"
#include "load/pending.h"

namespace elek {

// Loads a table's pending files in arrival order, up to the first that is held.
void load_table(Store& store, const LoadedTable& table, const Interval& interval, std::int64_t run_id,
                Session& session, TableReport& result);

}  // namespace elek
