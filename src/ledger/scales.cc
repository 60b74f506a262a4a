#include "ledger/scales.h"

namespace elek::ledger {

std::vector<Scale> recent_scales(LedgerPort& transaction, const Batch& batch, const std::string& column) {
  std::vector<Scale> scales;
  transaction.query(
      "SELECT level, histogram FROM _elek_scales WHERE table_id = ? AND column_name = ? AND batch_id <> ? "
      "AND batch_id NOT IN (SELECT id FROM _elek_batches WHERE table_id = ? AND state = 'undone') "
      "ORDER BY batch_id DESC LIMIT 100",
      {batch.table_id, column, batch.id, batch.table_id},
      [&](SqlRow row) { scales.push_back({row[0].integer(), row[1].text()}); });
  return scales;
}

void add_scale(LedgerPort& transaction, const Batch& batch, const std::string& column, const Scale& scale) {
  if (transaction.integer(
          "SELECT 1 FROM _elek_scales WHERE table_id = ? AND column_name = ? AND batch_id = ?",
          {batch.table_id, column, batch.id}) == 0)
    transaction.execute("INSERT INTO _elek_scales VALUES (?, ?, ?, ?, ?)",
                        {batch.table_id, column, batch.id, scale.level, scale.histogram});
}

}  // namespace elek::ledger
