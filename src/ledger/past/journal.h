// The journal has a step for each time that rows met a table. From the table and the steps since, any earlier
// state can be rebuilt, and each later row merged again. A step says nothing of a key if it only
//   - inserted its one row into an empty table, or
//   - found that row unchanged, in a batch that replaces others.
#pragma once

#include "ledger/batches.h"
#include "merge/journal_entry.h"

namespace elek::ledger {

struct JournalStep {
  std::int64_t id = 0;
  std::int64_t table_id = 0;
  std::int64_t batch_id = 0;
  std::int64_t layout_id = 0;
  bool is_whole = false;  // the batch is through, and replaces others
  bool swept = false;     // so the keys that it lacks were deleted
  bool fills = false;     // the table was empty
  bool is_retry = false;  // its rows came back from quarantine
  bool overwrites = false;
  bool is_first = false;     // of its batch
  bool is_reversal = false;  // the work of an undo, or of the release that takes it back
  std::int64_t earlier =
      0;  // if it swept, the batch that it replaced; for a reversal, the first step that it needed
  Micros logged_at = 0;
};

class JournalWriter {
 public:
  JournalWriter(LedgerPort& transaction, JournalStep step) : step(step), transaction_(transaction) {}

  void add(const JournalEntry& entry);
  // For a change that no line of the batch stands behind.
  void add(const Change& change, JournalEntry::Kind kind);
  // Writes what it has kept back. More may follow.
  void flush();

  const JournalStep step;

 private:
  LedgerPort& transaction_;
  Buffer entries_;
  std::int64_t parts_ = 0;
};

std::vector<JournalStep> read_steps(LedgerPort& transaction, std::int64_t table_id);
// In the order of their writing. `wanted` is asked about each step's id, and `visit` gets that and the bytes
// too.
void read_entries(LedgerPort& transaction, std::int64_t table_id,
                  const std::function<bool(std::int64_t)>& wanted,
                  const std::function<void(std::int64_t, const JournalEntry&, std::string_view)>& visit);
// Takes these keys out of every step, as if they had never come.
void erase_from_journal(LedgerPort& transaction, std::int64_t table_id, const std::set<std::string>& keys);
// Drops this step and all before it, whatever needs them.
void drop_steps_up_to(LedgerPort& transaction, std::int64_t table_id, std::int64_t step_id);
// Drops the steps that were logged before this, unless a later reversal needs them.
void expire_steps(LedgerPort& transaction, std::int64_t table_id, Micros before);
// The committed batch that the table took last up to this run, if it can still be undone.
std::optional<Batch> last_undoable(LedgerPort& transaction, std::int64_t table_id, Micros since,
                                   std::int64_t run_id);

}  // namespace elek::ledger
