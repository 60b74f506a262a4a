// For work that needs the keys of an extract's rows before, or without, a merge.
#pragma once

#include "batch/extract/extract_batch.h"

namespace elek {

// It only views its bytes.
struct JudgedRow {
  std::int64_t line;
  std::string_view key;      // packed; empty if there is none, or it cannot be read
  std::string_view content;  // the compared columns, packed
  std::string_view cells;    // as the extract has them
  std::uint64_t raw_hash;    // of the bytes that the quarantine would keep, unsealed
  bool is_bad;
};

struct JudgedParts {
  bool content = false;
  bool raw_hash = false;
};

// In the order of their lines, less those that are forgotten or passed over. The validator is not asked.
void judge_each(const Destination& to, const Extract& extract, JudgedParts parts,
                const std::function<void(const JudgedRow&)>& visit);

// The entries that are open or discarded, with a column for each that is judged.
struct QuarantinedRows {
  QuarantinedRows(LedgerPort& ledger, const LoadedTable& table);
  [[nodiscard]] RowPlace place_of(const JudgedRow& row) const;

  Extract rows;
  std::vector<RowPlace> places;
  std::vector<std::uint64_t> raw_hashes;  // rising; also of those that were mended by hand
};

}  // namespace elek
