// A deleted record may have nothing but its key. Where the table keeps deleted rows, the others of its values
// are those that it had.
#pragma once

#include "batch/extract/extract_batch.h"

namespace elek::tap {

struct SoftDeletes {
  std::shared_ptr<const Extract> records;  // all else, to be loaded first
  std::shared_ptr<const Extract> deletes;  // with what they lack marked as left out
};

// The deletions among `rows` are those with the op `remove`.
SoftDeletes split_soft_deletes(const Destination& to, const Extract& rows);

}  // namespace elek::tap
