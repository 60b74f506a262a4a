#pragma once

#include "batch/table/column_limits.h"
#include "judge/forgotten/forgotten.h"
#include "ledger/past/key_log.h"
#include "ledger/tables/tables.h"
#include "spec/pipeline.h"

namespace elek {

// A table of the pipeline together with its entry in the ledger, as one of its senders fills it.
struct LoadedTable {
  const TableSettings& settings;
  RowLayout layout;
  ledger::Table entry;
  ColumnLimits limits;
  Input input = settings.input;  // with the spellings that the store asks for
  bool reads_a_slot = false;
  bool reads_a_database = false;  // whose reads are whole, or else fail
  // Another process may forget someone at any time. A writer notes that when it has the lock, and reads
  // again.
  mutable std::int64_t erasures = 0;
  mutable std::int64_t known_erasures = 0;
  mutable ForgottenValues forgotten;
  bool has_doubtful_erasures = false;  // of which each run warns
  bool may_meet_deletions = false;     // of another sender, which are later than its own rows
  std::vector<LoadedTable> other_senders;
  bool defers_history = false;  // whoever writes folds all of it again before the commit
  // In a reload, the lines that were rejected before, in rising order. The others had their parents then.
  std::optional<std::vector<std::int64_t>> only_lines_to_need_parents;

  // Null if that has left the pipeline.
  [[nodiscard]] const LoadedTable* sender_of(const ledger::Batch& batch) const;
  // The same, or else the first, whose settings read the batch as far as any do.
  [[nodiscard]] const LoadedTable& reader_of(const ledger::Batch& batch) const {
    const LoadedTable* sender = sender_of(batch);
    return sender != nullptr ? *sender : *this;
  }
  [[nodiscard]] MergePolicy policy() const {
    return {settings.merge.on_change, settings.merge.replace, settings.merge.version, entry.is_shared};
  }
  // What follows FROM for the stored rows that this sender has brought.
  [[nodiscard]] std::string own_rows(const Dialect& dialect) const;
  // That its source has sent all up to this time, on the wall clock of the window.
  void note_arrival(LedgerPort& ledger, Micros until) const;
  // Brings `forgotten` up to `erasures`, and returns that.
  std::int64_t learn_of_erasures(Store& store) const;
  // The unique columns that the key does not keep so by itself.
  [[nodiscard]] std::vector<std::size_t> unique_columns() const;
  // Whether a row that passed the row judge may yet be rejected when it meets the store.
  [[nodiscard]] bool may_reject_later() const;
  // An instant on the wall clock of its window, by which all arrivals are reckoned.
  [[nodiscard]] Micros wall(Micros instant) const {
    return settings.subject.window ? settings.subject.window->zone.wall(instant) : instant;
  }

  [[nodiscard]] ledger::LoggedTable logged() const {
    return {settings.subject.target,
            layout,
            entry,
            policy(),
            settings.undo_for != 0 || entry.history_from || entry.offers_from,
            reads_a_slot};
  }
};

}  // namespace elek
