#pragma once

#include "batch/table/kept_records.h"
#include "batch/table/loaded_table.h"
#include "judge/forgotten/screening.h"

namespace elek {

// Finds the entries of one batch's quarantine, open or not, that are a forgotten person's.
class EntryFinder {
 public:
  struct Found {
    std::int64_t id;
    std::int64_t line;
    std::string reasons;
    bool is_unverified;
    bool is_open = false;  // it has something that it must not have
    bool erases = false;   // else these two take the place of its bytes
    std::string raw;
    std::string fixed;
    std::string row;  // packed, as far as it can be read; empty unless its own column or key is the person's
  };

  // The batch may be one of a former table, as that has had the same source.
  EntryFinder(const LoadedTable& table, const ledger::Batch& batch, const ForgottenValues& values,
              Screening::Depth depth);

  [[nodiscard]] bool has_it_in_header() const { return has_forgotten_value(values_, opened(batch_.header)); }
  std::vector<Found> find(LedgerPort& ledger);

 private:
  // A table that was dropped or left may have had another secret, or none.
  [[nodiscard]] std::string opened(std::string_view bytes) const;
  // Returns the bytes that stay, if any do.
  std::string examine(std::string_view bytes, bool is_edited, bool is_stored, Found& found);
  std::string packed_row(const RecordCells& cells, bool is_stored);
  void fill_chunk(const RecordCells& cells, bool is_stored);

  const LoadedTable& table_;
  const ledger::Batch& batch_;
  const ForgottenValues& values_;
  Screening::Depth depth_;
  std::optional<RecordDecoder> decoder_;
  std::optional<RowJudge> judge_;
  Chunk chunk_;
  Verdict verdict_;
};

}  // namespace elek
