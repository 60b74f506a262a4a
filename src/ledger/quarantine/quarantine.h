#pragma once

#include "base/buffer.h"
#include "ledger/batches.h"

namespace elek::ledger {

// Writes one batch's rejected and unverified rows, many at a time.
class QuarantineWriter {
 public:
  // With `reopens`, a line may have an entry already, which keeps its id and its original bytes.
  QuarantineWriter(LedgerPort& transaction, std::int64_t batch_id, bool reopens = false);

  // `reasons` is JSON.
  void add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw,
           RecordKind kind = RecordKind::row);
  // Writes what is left, and returns how many rows were written in all.
  std::int64_t finish();

 private:
  void flush();

  LedgerPort& transaction_;
  std::int64_t batch_id_;
  bool reopens_;
  std::vector<SqlValue> values_;
  Arena texts_;
  std::size_t bytes_ = 0;
  std::int64_t written_ = 0;
};

// It only views its texts.
struct Entry {
  std::int64_t id;
  std::int64_t batch_id;
  std::int64_t line;
  Fate fate;
  std::string_view state;
  std::string_view reasons;
  std::string_view raw;
  std::string_view fixed;  // the row as a person has edited it
  std::int64_t fixed_in;   // the run that last took an edit of it
  RecordKind kind;
  std::string_view fixed_by;
  std::string_view fixed_columns;
};

// What is empty or 0 picks all.
struct EntryFilter {
  enum class Fates : std::uint8_t { all, rejected, unverified };

  std::string state = "open";
  Fates fates = Fates::all;
  std::vector<std::int64_t> ids;
  std::string column;  // and `rule`, of one of its reasons
  std::string rule;
  std::int64_t fixed_in = 0;
  std::int64_t after_line = -1;
  std::size_t limit = 0;
};

// In the order of their lines. `visit` must not use the transaction.
using OnEntry = std::function<void(const Entry&)>;
void select_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter,
                    const OnEntry& visit);
// Those of a table that still have their bytes, in no order.
void scan_entries(LedgerPort& transaction, std::int64_t table_id, const OnEntry& visit);
void select_entry(LedgerPort& transaction, std::int64_t id, const OnEntry& visit);
std::int64_t count_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter);

struct Edit {
  std::string row;      // sealed
  std::string columns;  // in which it differs from what was sent
};
// Marks an entry with the run, and keeps the edit if there is one, with who has made it.
void note_edit(LedgerPort& transaction, std::int64_t id, std::int64_t run_id,
               const std::optional<Edit>& edit);
// Every change to the state, fate or place of entries. `which` is a condition, and `changes` follows SET.
// Returns how many there were.
std::int64_t update_entries(LedgerPort& transaction, std::int64_t batch_id, const std::string& which,
                            const std::string& changes);
// What to set to close an entry.
std::string closing_as(std::string_view state);

// Each returns how many there were. The first takes open, rejected entries, and the second the bytes of
// those that were closed by then.
std::int64_t discard_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter);
std::int64_t purge_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter,
                           Micros closed_by);
// For rows that are judged again, or are in conflict no longer.
void close_as_replayed(LedgerPort& transaction, std::int64_t batch_id, std::span<const std::int64_t> lines);
// The lines that a rule or a person keeps out of the table, in rising order.
std::vector<std::int64_t> lines_kept_out(LedgerPort& transaction, std::int64_t batch_id);
std::int64_t last_entry_line(LedgerPort& transaction, std::int64_t batch_id);
// Whether some rows of the table were rejected, whose bytes are gone.
bool has_purged_entries(LedgerPort& transaction, std::int64_t table_id);
// The reasons of the batch's rows that are rejected at present.
ReasonTally recount_reasons(LedgerPort& transaction, const Batch& batch);

}  // namespace elek::ledger
