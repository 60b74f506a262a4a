#include "load/claims.h"

#include <fmt/format.h>
#include <ranges>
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
  added_[file_id][std::string(key)] = {row.batch, row.line, content_of(row.packed)};
}

void Claims::flush() {
  constexpr std::array<std::string_view, 6> columns{"table_id", "row_key", "file_id",
                                                    "batch_id", "line",    "content"};
  for (const auto& [file_id, claims] : added_) {
    for (const auto some : std::views::chunk(claims, keys_per_statement)) {
      std::vector<SqlValue> replaced{batch_.table_id, file_id};
      std::vector<SqlValue> rows;
      for (const auto& [key, claim] : some) {
        replaced.emplace_back(Blob{key});
        rows.insert(rows.end(),
                    {batch_.table_id, Blob{key}, file_id, claim.batch, claim.line, claim.content});
      }
      transaction_.run(
          fmt::format("DELETE FROM _elek_claims WHERE table_id = ? AND file_id = ? AND row_key IN ({})",
                      placeholders(replaced.size() - 2)),
          replaced, {});
      transaction_.insert("_elek_claims", columns, rows);
    }
  }
  added_.clear();
}

std::vector<std::optional<StoredRow>> Claims::heirs(std::span<const std::string_view> keys,
                                                    std::span<const std::string_view> rows) {
  std::vector<std::optional<StoredRow>> found(keys.size());
  for (const auto some : std::views::chunk(any_ ? keys : keys.first(0), keys_per_statement)) {
    std::vector<SqlValue> parameters{batch_.table_id};
    for (const std::string_view key : some) parameters.emplace_back(Blob{key});
    transaction_.run(
        fmt::format("SELECT c.row_key, c.content, c.batch_id, c.line FROM _elek_claims c JOIN _elek_files f "
                    "ON f.id = c.file_id "
                    "WHERE c.table_id = ? AND c.row_key IN ({}) ORDER BY f.name",
                    placeholders(some.size())),
        parameters, [&](SqlRow claim) {
          const auto index =
              static_cast<std::size_t>(std::ranges::lower_bound(keys, claim[0].bytes()) - keys.begin());
          if (!found[index] && static_cast<std::uint64_t>(claim[1].integer()) == content_of(rows[index]))
            found[index] = {rows[index], claim[2].integer(), claim[3].integer()};
        });
  }
  return found;
}

}  // namespace elek
