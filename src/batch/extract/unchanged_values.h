#pragma once

#include "batch/extract/extract_batch.h"

namespace elek {

// Gives each cell that a change has left out the value of its key's latest change: an earlier row of the
// extract, an entry of the quarantine or the stored row. A cell whose value is not known becomes unreadable.
// All earlier batches must be committed.
std::shared_ptr<const Extract> fill_unchanged_values(const Destination& to,
                                                     std::shared_ptr<const Extract> extract);

}  // namespace elek
