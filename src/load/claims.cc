#include "load/claims.h"

#include "base/hash.h"
#include "base/text.h"
#include "schema/packing.h"

namespace elek {

Claims::Claims(Transaction& transaction, const RowLayout& layout, const ledger::Batch& batch)
    : transaction_(transaction), layout_(layout), batch_(batch) {
  transaction.execute("DELETE FROM _elek_claims WHERE file_id = ? AND batch_id < ?",
                      {batch.file_id, batch.id});
  any_ = transaction.integer("SELECT 1 FROM _elek_claims WHERE table_id = ? LIMIT 1", {batch.table_id}) != 0;
}

// It stays the same when the contract gains a column.
std::uint64_t Claims::content_of(std::string_view row) const {
  std::uint64_t sum = 0;
  const char* next = row.begin();
  for (const RowLayout::Slot& slot :
       layout_.slots().first(layout_.key().size() + layout_.compared().size())) {
    Value value;
    const char* start = std::exchange(next, unpack(next, slot.storage, value));
    if (!value.is_null()) sum += hash_of(to_lower(slot.column.name).append(start, next));
  }
  return sum;
}

void Claims::add(std::string_view key, const StoredRow& row, std::int64_t file_id) {
  transaction_.execute(
      "INSERT INTO _elek_claims VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (table_id, row_key, file_id) DO UPDATE "
      "SET "
      "batch_id = excluded.batch_id, line = excluded.line, content = excluded.content",
      {batch_.table_id, Blob{key}, file_id, row.batch, row.line, content_of(row.packed)});
}

std::optional<StoredRow> Claims::heir(std::string_view key, std::string_view row) {
  std::optional<StoredRow> found;
  if (any_)
    transaction_.query(
        "SELECT c.batch_id, c.line FROM _elek_claims c JOIN _elek_files f ON f.id = c.file_id "
        "WHERE c.table_id = ? AND c.row_key = ? AND c.content = ? ORDER BY f.name LIMIT 1",
        {batch_.table_id, Blob{key}, content_of(row)},
        [&](SqlRow claim) { found = {row, claim[0].integer(), claim[1].integer()}; });
  return found;
}

}  // namespace elek
