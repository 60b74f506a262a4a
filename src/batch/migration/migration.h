// Brings a stored table to a contract with other names, types or another key.
#pragma once

#include "ledger/tables/columns.h"
#include "results/session.h"
#include "spec/pipeline.h"
#include "store/table_shape.h"

namespace elek {

// Old names and new ones, in lower case.
using Renames = std::map<std::string, std::string>;

// How a stored table differs from its contract, other than by columns that come or go.
struct MigrationPlan {
  struct Retyped {
    Column column;  // as the contract has it
    Type from;
    bool widens;  // and every stored value fits
  };

  std::int64_t table_id = 0;
  bool has_any_rows = false;  // see StoredRows
  ledger::StoredColumns stored;
  Renames renamed;
  Renames joined;  // into a column that a run has added already
  std::vector<Retyped> retyped;
  bool is_rekeyed = false;
  std::vector<std::string> lost;  // columns with values, which may have become one of those `gained`
  std::vector<std::string> gained;
  bool drops_zeros = false;            // the user lets 01067 become 1067
  std::vector<std::string> obstacles;  // to doing it as part of a run

  [[nodiscard]] bool empty() const {
    return renamed.empty() && joined.empty() && retyped.empty() && !is_rekeyed;
  }
  // What a stored column will be called.
  [[nodiscard]] const std::string& name_for(const std::string& name) const;
  [[nodiscard]] RowLayout stored_layout(const TableShape& shape) const;
  // For a run, which must not guess.
  void require_no_obstacle(const TableSettings& table) const;
  [[nodiscard]] std::string describe(const TableSettings& table) const;
};

// A table that only stands in for one is taken to have any rows.
enum class StoredRows : std::uint8_t { as_they_are, any };

// It only reads. Of `asked`, it takes those that fit the table.
MigrationPlan plan_migration(Transaction& transaction, const TableSettings& table, const Renames& asked = {},
                             StoredRows rows = StoredRows::as_they_are);
// Throws what would keep the store from carrying a plan out. It only reads.
void verify_migration(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan);

struct Migrated {
  std::int64_t rows = 0;  // that were rewritten
  std::int64_t quarantined = 0;
  bool ends_undo = false;
  std::vector<std::pair<std::string, std::string>> samples;  // rows before and after, as JSON
};

// Rows that do not convert or collide are listed in the report. Unless they may go to quarantine, it then
// throws an Error of kind `input`.
Migrated migrate_table(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                       bool may_quarantine, Session& session);

}  // namespace elek
