#pragma once

#include "load/batch_writer.h"
#include "load/pending.h"

namespace elek {

// Loads a table's pending files in arrival order, up to the first that is held.
void load_files(Destination to, const Interval& interval, TableReport& result);

// A child's rows would be rejected for want of parents that are merely not loaded yet.
bool waits_for_a_parent(const TableSettings& table, Report& report);

}  // namespace elek
