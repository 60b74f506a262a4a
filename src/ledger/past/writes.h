// The list of a table's writes, which the entries of its key log refer to.
#pragma once

#include "ledger/past/batch_cache.h"
#include "ledger/past/layouts.h"
#include "merge/event.h"

namespace elek::ledger {

void insert_write(LedgerPort& transaction, std::int64_t table_id, const Write& write);
// `which` is a condition.
std::vector<Write> select_writes(LedgerPort& transaction, std::int64_t table_id, const std::string& which);
// The write that loaded a batch, unless it has expired or an overrule has come since. A reload renews
// neither, so it is that of the first reading.
std::optional<Write> undoable_load(LedgerPort& transaction, const Batch& batch);
// The id of the first load of these batches, or 1 if one has expired.
std::int64_t first_load_of(LedgerPort& transaction, std::int64_t table_id,
                           const std::set<std::int64_t>& batches);
// Gives the writes after this one the present time, as they all commit at once.
void stamp_writes(LedgerPort& transaction, std::int64_t table_id, std::int64_t after_id);
// Those whose load is in the log.
std::set<std::int64_t> loaded_batches(LedgerPort& transaction, std::int64_t table_id);
// The committed batch that the table took last up to this run, if it can still be undone.
std::optional<Batch> last_undoable(LedgerPort& transaction, std::int64_t table_id, Micros since,
                                   std::int64_t run_id);

// The writes as far as some keys need them, each read once.
class WriteCache {
 public:
  // The batches in `focus` are those whose every event is wanted.
  WriteCache(LedgerPort& transaction, std::int64_t table_id,
             const std::map<std::int64_t, PastLayout>& layouts, BatchCache& batches,
             std::set<std::int64_t> focus);

  void preload(std::set<std::int64_t> ids);
  const Write& operator[](std::int64_t id);

  // These bear on keys for which they have no entry. Each list rises.
  std::vector<const Write*> fills;
  std::vector<const Write*> overrules;
  std::vector<const Write*> reorderings;
  std::vector<const Write*> snapshots;
  // The snapshots that may do more than repeat the one before: they, or a neighbour, are late, undone or
  // mended.
  std::vector<const Write*> notable_snapshots;
  // The whole versions of a file after its first.
  std::span<const Write* const> versions_of(std::int64_t file_id);
  // Those of one sender among several, which are not in `snapshots`.
  std::span<const Write* const> snapshots_of(SourceId source);

  // Sets each event's standing, with the batches in focus undone and brought back if `is_reversed`.
  void set_standings(std::span<Event> events, bool is_reversed);
  [[nodiscard]] bool is_void(std::int64_t batch_id, bool is_reversed);

 private:
  std::vector<const Write*> select(const std::string& which);
  void find_notable_snapshots();
  // Of its source's snapshots that were through before a write, the one that arrived last.
  const Origin* newest_snapshot_before(const Write& write, bool is_reversed);
  Event::Standing standing_of(const Write& write, bool is_reversed);

  LedgerPort& transaction_;
  std::int64_t table_id_;
  const std::map<std::int64_t, PastLayout>& layouts_;
  BatchCache& batches_;
  std::set<std::int64_t> focus_;
  std::map<std::int64_t, Write> writes_;
  std::map<std::int64_t, std::vector<const Write*>> versions_;
  // For things as they stand, and as reversed.
  std::array<std::unordered_map<std::int64_t, Event::Standing>, 2> standings_;
  // By source, from each write on.
  std::array<std::map<SourceId, std::map<std::int64_t, const Origin*>>, 2> newest_snapshots_;
  std::map<SourceId, std::vector<const Write*>> senders_snapshots_;
};

}  // namespace elek::ledger
