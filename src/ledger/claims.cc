#include "ledger/claims.h"

#include <fmt/format.h>
#include <ranges>
#include "base/hash.h"
#include "base/text.h"
#include "types/packing.h"

namespace elek::ledger {

namespace {

constexpr std::ptrdiff_t keys_per_statement = 5000;
constexpr std::array<std::string_view, 6> claim_columns{"table_id", "row_key", "file_id",
                                                        "batch_id", "line",    "content"};

// It stays the same when the contract gains a column.
std::uint64_t content_of(const RowLayout& layout, std::string_view row) {
  std::uint64_t sum = 0;
  const char* next = row.begin();
  for (const RowLayout::Slot& slot : layout.slots().first(layout.key().size() + layout.compared().size())) {
    Value value;
    const char* start = std::exchange(next, unpack(next, slot.storage, value));
    if (!value.is_null()) sum += hash_of(to_lower(slot.column.name).append(start, next));
  }
  return sum;
}

}  // namespace

Claims::Claims(LedgerPort& transaction, const RowLayout& layout, const Batch& batch)
    : transaction_(transaction), layout_(layout), batch_(batch) {
  transaction.execute("DELETE FROM _elek_claims WHERE file_id = ? AND batch_id < ?",
                      {batch.file_id, batch.id});
  any_ = has_claims(transaction, batch.table_id);
}

void Claims::add(std::span<const MergePlan::Claim> added) {
  std::map<std::int64_t, std::map<std::string_view, StoredRow>> by_file;
  for (const MergePlan::Claim& claim : added) by_file[claim.file_id][claim.key] = claim.row;
  for (const auto& [file_id, claims] : by_file) {
    for (const auto some : std::views::chunk(claims, keys_per_statement)) {
      std::vector<SqlValue> replaced{batch_.table_id, file_id};
      std::vector<SqlValue> rows;
      for (const auto& [key, claim] : some) {
        replaced.emplace_back(Blob{key});
        rows.insert(rows.end(), {batch_.table_id, Blob{key}, file_id, claim.batch, claim.line,
                                 content_of(layout_, claim.packed)});
      }
      transaction_.run(
          fmt::format("DELETE FROM _elek_claims WHERE table_id = ? AND file_id = ? AND row_key IN ({})",
                      placeholders(replaced.size() - 2)),
          replaced, {});
      transaction_.insert("_elek_claims", claim_columns, rows);
    }
  }
}

std::vector<std::optional<StoredRow>> Claims::other_owners(std::span<const std::string_view> keys,
                                                           std::span<const std::string_view> rows) {
  std::vector<std::optional<StoredRow>> found(keys.size());
  for (const auto some : std::views::chunk(any_ ? keys : keys.first(0), keys_per_statement)) {
    std::vector<SqlValue> parameters{batch_.table_id};
    for (const std::string_view key : some) parameters.emplace_back(Blob{key});
    transaction_.run(
        fmt::format("SELECT c.row_key, c.content, c.batch_id, c.line FROM _elek_claims c JOIN _elek_files f "
                    "ON f.id = c.file_id "
                    "WHERE c.table_id = ? AND c.row_key IN ({}) AND c.batch_id NOT IN (SELECT batch_id FROM "
                    "_elek_undone) ORDER BY f.name",
                    placeholders(some.size())),
        parameters, [&](SqlRow claim) {
          const auto index =
              static_cast<std::size_t>(std::ranges::lower_bound(keys, claim[0].bytes()) - keys.begin());
          if (!found[index] &&
              static_cast<std::uint64_t>(claim[1].integer()) == content_of(layout_, rows[index]))
            found[index] = {rows[index], claim[2].integer(), claim[3].integer()};
        });
  }
  return found;
}

bool has_claims(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integer("SELECT 1 FROM _elek_claims WHERE table_id = ? LIMIT 1", {table_id}) != 0;
}

ClaimConverter::ClaimConverter(LedgerPort& transaction, std::int64_t table_id, const RowLayout& from,
                               const RowLayout& to)
    : transaction_(transaction), table_id_(table_id), from_(from), to_(to) {
  transaction.execute("CREATE TEMP TABLE _elek_converted AS SELECT * FROM _elek_claims WHERE 1 = 0");
}

void ClaimConverter::convert(
    const std::map<std::string_view, std::pair<std::string_view, std::string_view>>& rows) {
  for (const auto some : std::views::chunk(rows, keys_per_statement)) {
    std::vector<SqlValue> parameters{table_id_};
    for (const std::string_view key : std::views::keys(some)) parameters.emplace_back(Blob{key});
    std::vector<SqlValue> values;
    transaction_.run(fmt::format("SELECT row_key, file_id, batch_id, line, content FROM _elek_claims WHERE "
                                 "table_id = ? AND row_key IN ({})",
                                 placeholders(parameters.size() - 1)),
                     parameters, [&](SqlRow claim) {
                       const auto [before, after] = rows.at(claim[0].bytes());
                       if (static_cast<std::uint64_t>(claim[4].integer()) == content_of(from_, before))
                         values.insert(values.end(), {table_id_, Blob{to_.prefix(after, to_.key().size())},
                                                      claim[1].integer(), claim[2].integer(),
                                                      claim[3].integer(), content_of(to_, after)});
                     });
    if (!values.empty()) transaction_.insert("_elek_converted", claim_columns, values);
  }
}

void ClaimConverter::finish() {
  transaction_.execute("DELETE FROM _elek_claims WHERE table_id = ?", {table_id_});
  transaction_.execute(
      "INSERT INTO _elek_claims SELECT table_id, row_key, file_id, min(batch_id), min(line), min(content) "
      "FROM _elek_converted GROUP BY table_id, row_key, file_id");
  transaction_.execute("DROP TABLE _elek_converted");
}

}  // namespace elek::ledger
