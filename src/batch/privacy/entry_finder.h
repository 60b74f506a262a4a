#pragma once

#include "batch/table/kept_records.h"
#include "batch/table/loaded_table.h"
#include "judge/row_judge.h"

namespace elek {

// Finds the entries of one batch's quarantine, open or not, that have a forgotten value or an erased key.
class EntryFinder {
 public:
  struct Found {
    std::int64_t id;
    std::string reasons;
    bool is_unverified;
    std::string row;  // packed, as far as it can be read; empty if the value is not in its column
  };

  EntryFinder(const LoadedTable& table, const ledger::Batch& batch, const ForgottenValues& values,
              const std::set<std::string>& keys);

  bool has_it_in_header() { return tester_.has_record(opened(batch_.header), false); }
  bool has_it_in(const std::string& record) {
    Found found{};
    return has_it(record, false, false, found);
  }
  std::vector<Found> find(LedgerPort& ledger);

 private:
  // A table that was dropped may have had another secret, or none.
  [[nodiscard]] std::string opened(std::string_view bytes) const;
  bool has_it(const std::string& text, bool is_edited, bool is_stored, Found& found);

  const LoadedTable& table_;
  const ledger::Batch& batch_;
  ForgottenValues::Tester tester_;
  const std::set<std::string>& keys_;
  std::optional<RecordDecoder> decoder_;
  std::optional<RowJudge> judge_;
  Chunk chunk_;
  Verdict verdict_;
};

}  // namespace elek
