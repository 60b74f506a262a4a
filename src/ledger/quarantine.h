#pragma once

#include "base/buffer.h"
#include "ledger/batches.h"

namespace elek::ledger {

// By line, for the entries of one batch that are no plain rows.
using RecordKinds = std::map<std::int64_t, RecordKind>;
RecordKinds read_record_kinds(LedgerPort& transaction, std::int64_t batch_id);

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
  std::vector<SqlValue> kinds_;
  std::optional<RecordKinds> known_kinds_;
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
void select_entry(LedgerPort& transaction, std::int64_t id, const OnEntry& visit);
std::int64_t count_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter);

// Marks an entry with the run, and keeps the edited row if there is one.
void note_edit(LedgerPort& transaction, std::int64_t id, std::int64_t run_id,
               const std::optional<std::string>& fixed);
// For entries after this id, which are rows of the table as JSON, whatever their file was.
void mark_as_stored(LedgerPort& transaction, std::int64_t batch_id, std::int64_t after_id);
std::int64_t last_entry_id(LedgerPort& transaction);
// Each returns how many there were. The first takes open, rejected entries, and the second the bytes of
// those that were closed by then.
std::int64_t discard_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter);
std::int64_t purge_entries(LedgerPort& transaction, std::int64_t batch_id, const EntryFilter& filter,
                           Micros closed_by);
void close_entries(LedgerPort& transaction, std::span<const std::int64_t> ids, std::string_view state);
// The reasons of the batch's rows that are rejected at present.
ReasonTally recount_reasons(LedgerPort& transaction, const Batch& batch);

// Closes what is still open from a file's versions before this batch. Unverified rows were never
// judged, so they are given up only if the batch replaces them, and are then stale. What they lost is now the
// batch's to say.
void supersede_quarantine(LedgerPort& transaction, const Batch& batch, bool replaces);
// Gives each of the batch's entries the edit that mended the same bytes in an earlier version of its file,
// and marks it with the run. Returns whether there is any.
bool inherit_fixes(LedgerPort& transaction, const Batch& batch, std::int64_t run_id);
// Each entry of an earlier batch that has the same bytes as one of this batch takes that one's place, and
// keeps its id and state. Returns how many there are.
std::int64_t take_over_entries(LedgerPort& transaction, const Batch& batch);

}  // namespace elek::ledger
