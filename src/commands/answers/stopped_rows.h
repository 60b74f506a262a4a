// Looks for a key in the batches that were held, halted or set aside, by reading them.
#pragma once

#include "batch/table/loaded_table.h"
#include "commands/answers/sought_key.h"
#include "results/session.h"

namespace elek {

struct StoppedRows {
  struct Row {
    ledger::Batch batch;
    std::int64_t line;
    std::string key;     // one of the readings; empty if only its text has that
    std::string packed;  // empty if it is rejected
    std::vector<Reason> reasons;
  };

  std::vector<Row> rows;
  std::vector<std::string> unread;  // batches
  bool has_stopped_batches = false;
};

// Between transactions.
StoppedRows find_stopped_rows(Store& store, const LoadedTable& table, const SoughtKey& sought,
                              Session& session);

}  // namespace elek
