#pragma once

#include "batch/table/loaded_table.h"
#include "results/session.h"

namespace elek {

// A table for a command that only reads. If a run would first change the store, that is rehearsed.
struct ViewedTable {
  // Throws a usage Error if the table has never been loaded.
  ViewedTable(const Pipeline& pipeline, const std::string& name, Session& session);

  std::unique_ptr<Store> store;
  std::optional<LoadedTable> table;
};

}  // namespace elek
