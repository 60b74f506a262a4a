#include "ledger/tombstone_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/hash.h"

namespace elek::ledger {

std::int64_t TombstoneLog::key_hash(std::string_view key) {
  return static_cast<std::int64_t>(hash_of(key) / 2);
}

void TombstoneLog::add(std::span<const Record* const> tombstones) {
  constexpr std::array<std::string_view, 4> columns{"table_id", "key_hash", "batch_id", "line"};
  std::vector<SqlValue> values;
  for (const Record* tombstone : tombstones)
    values.insert(values.end(),
                  {batch_.table_id, key_hash(tombstone->key()), batch_.id, tombstone->header.line});
  if (!values.empty()) transaction_.insert("_elek_graves", columns, values);
}

void TombstoneLog::look_up(std::span<const std::string_view> keys) {
  found_.clear();
  if (transaction_.integer("SELECT 1 FROM _elek_graves WHERE table_id = ? LIMIT 1", {batch_.table_id}) == 0)
    return;
  for (const auto some : std::views::chunk(keys, 5000))
    transaction_.query(
        fmt::format(
            "SELECT key_hash, batch_id, line FROM _elek_graves WHERE table_id = {} AND key_hash IN ({}){}",
            batch_.table_id, fmt::join(std::views::transform(some, key_hash), ","),
            with_undone_ ? "" : " AND batch_id NOT IN (SELECT batch_id FROM _elek_undone)"),
        {}, [&](SqlRow row) { found_[row[0].integer()].push_back({row[1].integer(), row[2].integer()}); });
}

std::span<const RowPlace> TombstoneLog::of(std::string_view key) const {
  const auto found = found_.empty() ? found_.end() : found_.find(key_hash(key));
  return found != found_.end() ? found->second : std::span<const RowPlace>();
}

}  // namespace elek::ledger
