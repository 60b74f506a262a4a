// The geometry of the morning page's charts.
#pragma once

#include "commands/report/json.h"
#include "store/store.h"

namespace elek {

// A ribbon from all rows to each fate that some have.
Json flow_chart(const Counts& counts);

// The fates of each batch in arrival order. Neighbours share a column if there are too many.
Json batch_chart(Transaction& transaction, std::int64_t table_id);

}  // namespace elek
