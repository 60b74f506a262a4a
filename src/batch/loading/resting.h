// Finds the tables and senders that a run need not touch, in a few questions however many they are. Whatever
// is in doubt takes the whole way, which comes to the same.
#pragma once

#include "batch/table/loaded_table.h"

namespace elek {

struct Resting {
  std::set<const TableSettings*> senders;  // that have nothing new
  // Those that are as their settings want them, with nothing to load, to look into or to clean up.
  std::set<const TableSettings*> tables;
};

// A table that is only needed by another has nothing to load.
Resting find_resting(Transaction& transaction, const Pipeline& pipeline, Report& report);

// Notes that these are as their settings want them.
void note_prepared(Transaction& transaction, std::span<const LoadedTable> tables);

// Whether it is time to fold what is older than the pipeline's `retention`.
bool is_time_to_prune(const Pipeline& pipeline, Micros pruned_at);

}  // namespace elek
