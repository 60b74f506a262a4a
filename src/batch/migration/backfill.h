#pragma once

#include "batch/writing/source.h"

namespace elek {

struct Backfilled {
  std::int64_t filled = 0;
  bool ends_undo = false;
  std::int64_t without_source = 0;
  std::int64_t unmatched = 0;     // their line is now rejected, or says something else
  std::int64_t batches_gone = 0;  // whose versions in the history are not filled
  std::vector<std::pair<std::string, std::string>> samples;  // rows before and after, as JSON
};

// Reads each batch again that was loaded without one of today's columns, and fills those in the rows that
// came from it. Each batch is a transaction of its own.
// For one sender. It adds to `result`.
void backfill(Destination to, Backfilled& result);

}  // namespace elek
