#pragma once

#include "ledger/batches.h"

namespace elek::ledger {

// How large a column's values were in a batch. Batches of one level were found alike.
struct Scale {
  std::int64_t level;
  std::string histogram;
};

// Of up to a hundred other batches, the newest first.
std::vector<Scale> recent_scales(LedgerPort& transaction, const Batch& batch, const std::string& column);
// A batch that was halted has one already, and keeps it.
void add_scale(LedgerPort& transaction, const Batch& batch, const std::string& column, const Scale& scale);

}  // namespace elek::ledger
