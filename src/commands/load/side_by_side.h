#pragma once

#include "commands/run.h"

namespace elek {

// One pass over each table's source. Where the store takes several writers and the memory allows, tables that
// do not depend on one another load at the same time, each on a connection of its own.
void load_side_by_side(Run& run, const FeedOptions& options);

}  // namespace elek
