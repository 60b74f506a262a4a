#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ledger/batches.h"
#include "merge/column_history.h"
#include "results/report.h"
#include "store/store.h"
#include "types/row_layout.h"

namespace elek::ledger {

// A loaded table. Its generation rises whenever the contract gains or loses a column.
struct Table {
  std::int64_t id = 0;
  std::int64_t generation = 1;
  std::vector<ColumnHistory> columns;  // in the contract's order
  std::int64_t layout_id = 0;
  SourceId source_id{};
  // The first write from which its history is kept, for as long as that table is there.
  std::optional<std::int64_t> history_from;
  // Under `replace: file`: the first batch from which the key log has all that each file offers.
  std::optional<std::int64_t> offers_from;
  SourceId first_source{};
  bool is_shared = false;  // see MergePolicy
  Micros past_from = 0;    // the key log has each write since then

  // Without a key: the part of a row's made-up key that says whose it is. A snapshot's rows are its sender's,
  // whatever its file is called, and rows without a file are their batch's.
  [[nodiscard]] std::int64_t owner_of_rows(const Batch& batch, Replace replace) const;
};

struct TableRequest {
  const std::string& name;
  const std::string& target;
  const RowLayout& layout;
  const Place& place;  // in the pipeline
  bool adopt = false;
  std::vector<std::string> indexes;  // that it will get, in words
  std::vector<std::string> ids;      // of its columns, in the contract
  bool is_read_again = false;        // once it has a new column
};

// Throws a usage Error if the table cannot be adopted or extended. Its key and types are not looked at.
// It only reads. Returns whether the store has all the columns already.
bool verify_table(Transaction& transaction, const TableRequest& request);
// Verifies the table, and creates or adopts it, or extends it by new columns.
Table prepare_table(Transaction& transaction, const TableRequest& request, Report& report);

// What that would return, less a `layout_id`. Nothing if it would have to add a column. It only reads.
std::optional<Table> view_table(LedgerPort& transaction, const std::string& target, const RowLayout& layout);

// With only its ids and what is kept of its past.
Table read_table(LedgerPort& transaction, std::int64_t id);
void write_keeping(LedgerPort& transaction, const Table& table);

// This process cannot go on with the pipeline that it has read.
struct Outdated : Error {
  Outdated()
      : Error(ErrorKind::unavailable, "another run has changed the table's columns, or dropped or moved it",
              {}, "run again") {}
};

// Throws that if another command has extended, replaced or moved the table since it was prepared. Returns a
// number that rises whenever something is forgotten.
std::int64_t verify_current(LedgerPort& transaction, const Table& table);

struct Standing {
  std::string wait;            // why none of its sources may load
  bool has_lost_rows = false;  // which other tables may still refer to
};
Standing read_standing(LedgerPort& transaction, std::int64_t table_id);
void note_lost_rows(LedgerPort& transaction, std::int64_t table_id, bool has_lost_rows);
void note_wait(LedgerPort& transaction, std::int64_t table_id, const std::string& reason);

// The last batch from a log that was undone or discarded, since the table was last compared with its source;
// else 0.
std::int64_t skipped_batch(LedgerPort& transaction, std::int64_t table_id);
void note_skipped_batch(LedgerPort& transaction, std::int64_t table_id, std::int64_t batch_id);

// Of its committed batches, the one that counts as having come last.
Batch last_arrived(LedgerPort& transaction, const Table& table);
Batch last_arrived(LedgerPort& transaction, SourceId source);

std::optional<std::int64_t> find_table(LedgerPort& transaction, const std::string& target);

}  // namespace elek::ledger
