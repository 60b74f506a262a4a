#pragma once

#include "commands/run.h"

namespace elek {

// `elek prune`.
void prune(Run& run, Micros older_than);

// Drops what undo no longer needs, and prunes if the pipeline has a `retention` and it is time to.
void keep_retention(Transaction& transaction, const Run& run);

}  // namespace elek
