#pragma once

#include "base/buffer.h"
#include "ledger/batches.h"

namespace elek::ledger {

// Writes one batch's rejected and unverified rows, many at a time.
class QuarantineWriter {
 public:
  // With `reopens`, a line may have an entry already, which keeps its id and its original bytes.
  QuarantineWriter(Transaction& transaction, std::int64_t batch_id, bool reopens = false);

  // `reasons` is JSON.
  void add(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw);
  // Writes what is left, and returns how many rows were written in all.
  std::int64_t finish();

 private:
  void flush();

  Transaction& transaction_;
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
};

// `condition` may end in ORDER BY and LIMIT. `visit` must not use the transaction.
void select_entries(Transaction& transaction, std::string_view condition,
                    std::initializer_list<SqlValue> parameters,
                    const std::function<void(const Entry&)>& visit);
void close_entries(Transaction& transaction, std::span<const std::int64_t> ids, std::string_view state);
// The reasons of the batch's rows that are rejected at present.
ReasonTally recount_reasons(Transaction& transaction, const Batch& batch);

// Closes what is still open from a file's versions before this batch. Unverified rows were never
// judged, so they are given up only if the batch replaces them, and are then stale. What they lost is now the
// batch's to say.
void supersede_quarantine(Transaction& transaction, const Batch& batch, bool replaces);
// Gives each of the batch's entries the edit that mended the same bytes in an earlier version of its file,
// and marks it with the run. Returns whether there is any.
bool inherit_fixes(Transaction& transaction, const Batch& batch, std::int64_t run_id);
std::int64_t count_open_quarantine(Transaction& transaction, std::int64_t table_id);

}  // namespace elek::ledger
