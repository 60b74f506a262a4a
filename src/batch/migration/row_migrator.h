#pragma once

#include "batch/migration/migration.h"
#include "judge/row_judge.h"
#include "ledger/past/batch_cache.h"

namespace elek {

// Converts stored rows by the rules for incoming values. Columns that have left the contract are carried
// along.
class RowMigrator {
 public:
  struct Converted {
    std::string_view row;         // in the new layout; without a made-up key
    std::vector<Reason> reasons;  // or else why not
  };

  RowMigrator(const TableSettings& table, const MigrationPlan& plan, const TableShape& shape,
              ledger::BatchCache& batches);
  RowMigrator(const RowMigrator&) = delete;
  RowMigrator& operator=(const RowMigrator&) = delete;

  // The result is valid until the next call.
  std::span<const Converted> convert(std::span<const StoredRow> rows);
  // A stored row under the new names of its columns.
  [[nodiscard]] std::string to_json(const StoredRow& row, bool masks_secrets) const;

  const RowLayout from;
  const RowLayout to;

 private:
  // One way into a slot of the new layout.
  struct Source {
    std::size_t from_slot;
    std::size_t to_slot;
    std::optional<std::size_t> field;  // of `converting_`
    // Where two columns become one: the slot of the newer, and the generation that added it.
    std::optional<std::size_t> newer_slot;
    std::int64_t newer_since = 0;
    bool keeps_zeros = false;  // it is text that becomes a number
  };

  void add_source(const TableSettings& table, const MigrationPlan& plan, std::size_t slot);
  [[nodiscard]] bool speaks_for(const Source& source, const StoredRow& row) const;
  void refuse_leading_zeros(const Source& source, std::span<const StoredRow> rows);
  void judge(std::span<const StoredRow> rows);

  ledger::BatchCache& batches_;
  std::vector<Source> sources_;
  TableContract converting_;  // has only the columns whose values may change
  std::optional<RowJudge> judge_;
  Chunk chunk_;
  Verdict verdict_;
  Arena bytes_;
  std::vector<Converted> converted_;
};

}  // namespace elek
