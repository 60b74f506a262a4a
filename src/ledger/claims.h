#pragma once

#include "ledger/batches.h"
#include "merge/planner.h"

namespace elek::ledger {

// Under `replace: file` a stored row belongs to one file, but others may have it too. They are noted,
// so that a row which moves from one file to another is not deleted on the way.
class Claims {
 public:
  // Forgets what earlier versions of the batch's file had.
  Claims(LedgerPort& transaction, const RowLayout& layout, const Batch& batch);

  void add(std::span<const MergePlan::Claim> added);
  // Each row as another file has it, if one does.
  std::vector<std::optional<StoredRow>> other_owners(std::span<const std::string_view> keys,
                                                     std::span<const std::string_view> rows);

 private:
  LedgerPort& transaction_;
  const RowLayout& layout_;
  const Batch& batch_;
  bool any_;
};

bool has_claims(LedgerPort& transaction, std::int64_t table_id);

// Takes a table's claims along when its rows are converted.
class ClaimConverter {
 public:
  ClaimConverter(LedgerPort& transaction, std::int64_t table_id, const RowLayout& from, const RowLayout& to);

  // By its old key, each row before and after.
  void convert(const std::map<std::string_view, std::pair<std::string_view, std::string_view>>& rows);
  void finish();

 private:
  LedgerPort& transaction_;
  std::int64_t table_id_;
  const RowLayout& from_;
  const RowLayout& to_;
};

}  // namespace elek::ledger
