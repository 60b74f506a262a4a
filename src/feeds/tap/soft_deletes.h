#pragma once

#include "batch/extract/extract_batch.h"

namespace elek::tap {

// A deleted record may have nothing but its key. For a table that keeps deleted rows, this makes a whole
// record of each row with the op `remove`, with the values that its key has by then.
std::shared_ptr<const Extract> complete_soft_deletes(const Destination& to,
                                                     std::shared_ptr<const Extract> rows);

}  // namespace elek::tap
