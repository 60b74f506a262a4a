// What a table's batches add up to. The totals up to some batch are kept, so that a long ledger costs no more
// to read than a short one.
#pragma once

#include <set>

#include "ledger/batches.h"
#include "ledger/json.h"
#include "store/store.h"

namespace elek::ledger {

struct Totals {
  struct Reason {
    std::int64_t rows = 0;
    std::int64_t newest_batch = 0;  // where its example is sought
    bool operator==(const Reason& other) const { return rows == other.rows; }
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Reason, rows, newest_batch)
  };

  std::int64_t committed = 0;
  std::int64_t open_entries = 0;
  Counts counts;
  std::map<std::pair<std::string, std::string>, Reason> reasons;  // by column and rule
  std::map<std::string, std::int64_t> repairs;

  // `sign` is 1 or -1.
  void add(const Totals& other, std::int64_t sign = 1);
  bool operator==(const Totals&) const = default;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Totals, committed, open_entries, counts, reasons, repairs)
};

// The fates, reasons, holds and open quarantine of all time.
void read_totals(LedgerPort& transaction, std::int64_t table_id, TableReport& report);
// The batches and rows of each source, less those that are pruned.
std::map<SourceId, Totals> totals_by_source(LedgerPort& transaction, std::int64_t table_id);
std::int64_t count_open_quarantine(LedgerPort& transaction, std::int64_t table_id);

// Takes more batches into the kept totals, if enough have come. The table must be locked.
void extend_totals(LedgerPort& transaction, std::int64_t table_id);
// Runs a change to some batches of one table, or to their entries, and adds its delta to the kept totals. All
// such changes pass here, by way of `update_batch` or `update_entries`. It must not be nested.
void change_batches(LedgerPort& transaction, const std::set<std::int64_t>& ids,
                    const std::function<void()>& change);
// Adds the batches to the totals of the pruned ones, and deletes them with all that they own.
void remove_batches(LedgerPort& transaction, std::int64_t table_id, const std::set<std::int64_t>& ids);

Totals read_pruned(LedgerPort& transaction, std::int64_t table_id);
void write_pruned(LedgerPort& transaction, std::int64_t table_id, const Totals& totals);

// For the audit: whether the kept totals are those of the batches; and the way to make them so.
bool totals_agree(LedgerPort& transaction, std::int64_t table_id);
void recount_totals(LedgerPort& transaction, std::int64_t table_id);

}  // namespace elek::ledger
