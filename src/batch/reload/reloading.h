// Reads batches again under today's settings, in one transaction:
//
// 1. They are withdrawn, as an undo would take them out.
// 2. Each is loaded again as its own next version, in the order of arrival, and gets its edits again.
// 3. If a batch that stays has arrived after one of them, their keys are folded again in that order.
// 4. The history is folded again.
#pragma once

#include "batch/reload/choice.h"

namespace elek {

struct ReloadScope {
  std::vector<const LoadedTable*> senders;  // which give files or messages
  Interval interval;
  bool is_forced = false;
  std::string why;
};

struct Reloaded {
  struct Left {
    std::string batch;
    std::string sender;
    std::int64_t rows;
    Obstacle obstacle;
  };

  std::vector<TableReport> results;  // for each sender
  std::vector<Left> left;
  std::int64_t revived = 0;  // rows that had been discarded from quarantine, and now pass
};

// `to.table` is the table's first sender. Where a batch would be held, or rows could be lost or doubled, it
// throws an Error of kind `input`, and nothing changes.
Reloaded reload_batches(Destination to, const ReloadScope& scope, const FeedOptions& options);

}  // namespace elek
