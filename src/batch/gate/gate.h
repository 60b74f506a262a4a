// The gate: each change to a loaded table passes here, whoever makes it. So the table, its fingerprint, its
// key log, its history and its feed of changes cannot part ways. One gate serves one transaction.
#pragma once

#include "batch/gate/history_writer.h"

namespace elek {

class Gate {
 public:
  Gate(Transaction& transaction, const LoadedTable& table, const Resources& resources);

  // The result lives until the next call.
  const Write& begin(const Write& write);
  // The same for a change that stands whatever the fold says, so that no earlier batch can be undone.
  const Write& begin_overrule();

  // What the write does with one key. Keys must rise until `write_block`, and their bytes last until then.
  // `is_alone` if the batch has no other line with the key.
  void pass(std::string_view key, const std::optional<StoredRow>& before,
            const std::optional<StoredRow>& after, std::span<const Event> events = {}, bool is_alone = false);
  // For a change that is to leave no trace in the key log: an erasure, or the move of a row to the batch that
  // its own is joined to.
  void pass_unlogged(std::string_view key, const std::optional<StoredRow>& before,
                     const std::optional<StoredRow>& after);
  void write_block();

  // The key's past has changed, though perhaps not its row.
  void touch(std::string_view key) {
    if (history_) history_->refold(key);
  }
  void touch_all() {
    if (history_) history_->refold_all();
  }
  void note_arrival(Micros until) { arrived_ = std::max(until, arrived_.value_or(until)); }
  // Before the commit, and after the ledger has each batch as it will be.
  void finish();

  TableReader& rows() { return rows_gate.rows(); }
  EmptyKeyRange& finder() { return rows_gate.finder(); }
  [[nodiscard]] bool is_empty() const { return rows_gate.state.fingerprint.rows == 0 && !has_passed_rows_; }

  Transaction& transaction;
  const LoadedTable& table;
  TableGate rows_gate;
  ledger::KeyLog log;

 private:
  std::optional<HistoryWriter> history_;
  std::optional<Micros> arrived_;
  std::set<std::int64_t> with_returned_rows_;  // batches
  bool has_passed_rows_ = false;
  bool may_leave_orphans_ = false;
};

}  // namespace elek
