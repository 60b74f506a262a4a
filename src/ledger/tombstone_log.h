#pragma once

#include "ledger/batches.h"
#include "merge/planner.h"

namespace elek::ledger {

// Where the tombstones of a table's keys stood. A row that comes back from quarantine is older than
// they are, and must not undo them. Only a hash of the key is kept, as it was meant to be forgotten.
class TombstoneLog {
 public:
  TombstoneLog(LedgerPort& transaction, const Batch& batch, bool with_undone = false)
      : transaction_(transaction), batch_(batch), with_undone_(with_undone) {}

  static std::int64_t key_hash(std::string_view key);
  void add(std::span<const Record* const> tombstones);
  // Reads those of some keys, for `of` to answer.
  void look_up(std::span<const std::string_view> keys);
  [[nodiscard]] std::span<const RowPlace> of(std::string_view key) const;

 private:
  LedgerPort& transaction_;
  const Batch& batch_;
  bool with_undone_;
  std::unordered_map<std::int64_t, std::vector<RowPlace>> found_;
};

}  // namespace elek::ledger
