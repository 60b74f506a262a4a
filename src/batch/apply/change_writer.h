#pragma once

#include "batch/apply/appliers.h"
#include "batch/loaded_table.h"

namespace elek {

class CommitGroup;

// Hands a table's changes to its appliers.
class ChangeWriter {
 public:
  ChangeWriter(Transaction& transaction, const LoadedTable& table)
      : transaction_(transaction), table_(table) {}

  void apply(std::span<const Change> changes);
  // Writes what the appliers have kept back, or leaves that to a group.
  void finish(CommitGroup* group = nullptr);

  TableRows& rows() { return *rows_; }
  // Quicker than the rows' own lookup, where keys rise from call to call.
  EmptyKeyRange& finder() { return empty_range_; }

 private:
  Transaction& transaction_;
  const LoadedTable& table_;
  std::unique_ptr<TableRows> rows_ = transaction_.rows_of(table_.settings.subject.target, table_.layout);
  EmptyKeyRange empty_range_{*rows_};
  TableApplier writer_{*rows_, empty_range_};
  ChangedWindows windows_{table_.layout, table_.settings.subject.window};
  ChangedSlices slices_{table_.layout, table_.settings.subject.window, table_.settings.is_exported};
};

}  // namespace elek
