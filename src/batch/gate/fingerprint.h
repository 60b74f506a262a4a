// A table's fingerprint is its number of rows and the sum of their hashes. The gate keeps it by each change,
// and the audit compares it with the rows.
#pragma once

#include "base/quick_hash.h"
#include "batch/table/loaded_table.h"
#include "ledger/subjects.h"

namespace elek {

// Stores keep sums of these, so the function must never change. Nulls at the end do not count, so that a new
// last column changes no hash.
inline std::uint64_t row_hash(const StoredRow& row) {
  std::string_view bytes = row.packed;
  while (bytes.ends_with('\0')) bytes.remove_suffix(1);
  return XXH3_64bits_withSeed(
      bytes.begin(), bytes.size(),
      (static_cast<std::uint64_t>(row.batch) << 40U) + static_cast<std::uint64_t>(row.line));
}

// Reads all rows. The witness is one of them.
ledger::SubjectState compute_fingerprint(Statements& transaction, const std::string& target,
                                         const RowLayout& layout);

// The same for rows that have no layout, as a model's. Even that of no rows is not all zeros.
ledger::Fingerprint digest_rows(Statements& transaction, const std::string& relation);
void for_each_row_hash(Statements& transaction, const std::string& relation,
                       const std::function<void(std::uint64_t)>& visit);

// The layout in which the rows were hashed; nothing if they are yet to be counted.
std::optional<RowLayout> counted_layout(Transaction& transaction, const std::string& target,
                                        std::int64_t table_id, const ledger::SubjectState& state);

// Before the table's rows change all at once. What they lack by now is still lacking afterwards.
void suspend_fingerprint(Transaction& transaction, const std::string& target, std::int64_t table_id);
// Counts the rows if the table is new to the ledger, suspended, or has another layout than before.
void prepare_fingerprint(Transaction& transaction, const LoadedTable& table);

// Takes the rows as they are, whoever has written them.
void recount_fingerprint(Transaction& transaction, const LoadedTable& table);

}  // namespace elek
