// The order in which related tables load.
#pragma once

#include <deque>

#include "batch/loading/table_loader.h"

namespace elek {

// One pass over the source for each table, up to its first hold. Parents must stand before their children.
// Dated batches go in as they would have day by day: a child's sees its parents as they were on its date.
void load_tables(std::span<TableLoader* const> tables);

// If so, it warns: its rows would be rejected for want of parents that are merely not loaded yet.
bool waits_for_a_parent(const TableLoader& table);

// Its parents are those of the others that its table refers to.
TableLoader& add_loader(std::deque<TableLoader>& others, Destination to, const FeedOptions& options);

}  // namespace elek
