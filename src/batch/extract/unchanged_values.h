#pragma once

#include "batch/extract/extract_batch.h"

namespace elek {

// The key's last change may be one that the table has not taken, or has given back.
enum class ValuesFrom : std::uint8_t { last_change, table };

// Gives each cell that a change has left out the value of its key's latest change: an earlier row of the
// extract, an entry of the quarantine or the stored row. A cell whose value is not known becomes unreadable.
// All earlier batches must be committed.
std::shared_ptr<const Extract> fill_unchanged_values(const Destination& to,
                                                     std::shared_ptr<const Extract> extract,
                                                     ValuesFrom from = ValuesFrom::last_change);

}  // namespace elek
