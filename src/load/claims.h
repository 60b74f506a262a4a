#pragma once

#include "ledger/batches.h"
#include "schema/row_layout.h"

namespace elek {

// Under `replace: file` a stored row belongs to one file, but others may have it too. They are noted,
// so that a row which moves from one file to another is not deleted on the way.
class Claims {
 public:
  // Forgets what earlier versions of the batch's file had.
  Claims(Transaction& transaction, const RowLayout& layout, const ledger::Batch& batch);

  void add(std::string_view key, const StoredRow& row, std::int64_t file_id);
  // The row as another file has it, if one does.
  std::optional<StoredRow> heir(std::string_view key, std::string_view row);

 private:
  [[nodiscard]] std::uint64_t content_of(std::string_view row) const;

  Transaction& transaction_;
  const RowLayout& layout_;
  const ledger::Batch& batch_;
  bool any_;
};

}  // namespace elek
