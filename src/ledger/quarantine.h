#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "schema/fates.h"
#include "store/store.h"

namespace elek::ledger {

// Writes one batch's rejected rows, many at a time.
class QuarantineWriter {
 public:
  QuarantineWriter(Transaction& transaction, std::int64_t batch_id)
      : transaction_(transaction), batch_id_(batch_id) {}

  // `reasons` is JSON.
  void add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw);
  // Writes what is left, and returns how many rows were written in all.
  std::int64_t finish();

 private:
  void flush();

  Transaction& transaction_;
  std::int64_t batch_id_;
  std::vector<SqlValue> values_;
  Arena texts_;
  std::size_t bytes_ = 0;
  std::int64_t written_ = 0;
};

// Closes what is still open from a file's versions before this batch.
void supersede_quarantine(Transaction& transaction, std::int64_t file_id, std::int64_t batch_id);
std::int64_t count_open_quarantine(Transaction& transaction, std::int64_t table_id);

}  // namespace elek::ledger
