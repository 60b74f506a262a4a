#include "ledger/positions/keys.h"

#include <ranges>

#include <fmt/ranges.h>

#include "base/hash.h"

namespace elek::ledger {
namespace {

void for_some_hashes(SourceId source_id, std::span<const std::int64_t> hashes, const auto& use) {
  for (const auto some : std::views::chunk(hashes, 5000))
    use(fmt::format("FROM _elek_key_positions WHERE source_id = {} AND key_hash IN ({})",
                    std::to_underlying(source_id), fmt::join(some, ",")));
}

}  // namespace

std::int64_t key_hash(std::string_view key) { return static_cast<std::int64_t>(hash_of(key) / 2); }

KeyPositions read_key_positions(LedgerPort& transaction, SourceId source_id,
                                std::span<const std::int64_t> hashes) {
  KeyPositions found;
  for_some_hashes(source_id, hashes, [&](const std::string& rows) {
    transaction.query("SELECT key_hash, place " + rows, {},
                      [&](SqlRow row) { found[row[0].integer()] = row[1].text(); });
  });
  return found;
}

void write_key_positions(LedgerPort& transaction, SourceId source_id, const KeyPositions& positions) {
  for (const auto some : std::views::chunk(positions, 5000)) {
    std::vector<std::int64_t> hashes;
    std::vector<SqlValue> values;
    for (const auto& [hash, place] : some)
      values.insert(values.end(), {source_id, hashes.emplace_back(hash), place});
    erase_key_positions(transaction, source_id, hashes);
    transaction.insert("_elek_key_positions",
                       std::array<std::string_view, 3>{"source_id", "key_hash", "place"}, values);
  }
}

void erase_key_positions(LedgerPort& transaction, SourceId source_id, std::span<const std::int64_t> hashes) {
  for_some_hashes(source_id, hashes, [&](const std::string& rows) { transaction.execute("DELETE " + rows); });
}

bool has_key_positions(LedgerPort& transaction, SourceId source_id) {
  return transaction.integer("SELECT 1 FROM _elek_key_positions WHERE source_id = ? LIMIT 1", {source_id}) !=
         0;
}

std::string read_truncation(LedgerPort& transaction, SourceId source_id) {
  return transaction.text("SELECT truncated_at FROM _elek_sources WHERE id = ?", {source_id});
}

void write_truncation(LedgerPort& transaction, SourceId source_id, const std::string& position) {
  transaction.execute("UPDATE _elek_sources SET truncated_at = ? WHERE id = ?", {position, source_id});
}

}  // namespace elek::ledger
