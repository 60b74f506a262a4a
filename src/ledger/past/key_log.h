// The key log: the events of a table's keys, as far as the table itself does not tell them.
// With the table's rows, it gives the past of any key (past_reader.h).
//
// 1. Each write has an entry for a key that it has changed or spoken of: the row before, and its lines.
// 2. Three things need no entry. A write into an empty table has inserted the rows that it leaves there.
//    A batch that replaces others has repeated the rows that it leaves untouched. An echo has a bit instead.
// 3. So a past is read backwards from the table's row, and every change to the table must be in the log.
// 4. Writes expire from the oldest on. Offers outlast them, and so do marks: a deletion, which keeps out
//    an older row from quarantine, and a rejected change, whose large values the next one may lack.
#pragma once

#include "ledger/past/chunks.h"
#include "ledger/past/echoes.h"
#include "ledger/past/writes.h"
#include "ledger/tables/tables.h"
#include "merge/fold.h"

namespace elek::ledger {

// A table, as its log needs it.
struct LoggedTable {
  std::string target;
  const RowLayout& layout;
  const Table& entry;
  MergePolicy policy;
  bool keeps_writes = true;     // else only marks are kept
  bool may_omit_values = true;  // as a database's log does, where a change leaves a large value as it is
};

class KeyLog {
 public:
  // `last_id` is that of the table's SubjectState.
  KeyLog(Transaction& transaction, LoggedTable table, const Resources& resources, std::int64_t last_id);
  KeyLog(const KeyLog&) = delete;
  KeyLog& operator=(const KeyLog&) = delete;

  // Gives the write its id. The result lives until the next call.
  const Write& begin(Write write);
  // What the write has done with one key. `is_alone` if the batch has no other line with it.
  void append(std::string_view key, const std::optional<StoredRow>& before,
              const std::optional<StoredRow>& after, std::span<const Event> events, bool is_alone);
  // Later entries of the write come after those so far.
  void next_round() { ++entry_.sequence; }
  void flush();
  // Flushes, and keeps `last_id`. Only for one who has no Gate to do that.
  void finish();

  // Takes the keys out, as if they had never come. Returns how many entries they had.
  std::int64_t erase_keys(const std::function<bool(std::string_view key)>& is_erased);
  // Takes the values of the rows that the function picks: those of these columns, in lower case, or else all.
  // It gets each row that the log has, in today's layout. Returns how many rows have changed.
  std::int64_t erase_rows(const std::function<bool(std::string_view key, std::string_view row)>& is_erased,
                          std::span<const std::string> columns = {});
  // The same without a change. A key whose entries have no row is visited with nulls.
  void scan_rows(const std::function<void(std::string_view key, std::string_view row)>& visit);
  // Leaves only the entry's marks, and returns whether it has any.
  bool reduce_to_marks(LogEntry& entry, const Batch& batch) const;
  // One of an entry's rows, in today's layout. `after` is the key's row after that write. It has no bytes if
  // they were erased, or were those of a row that someone has deleted.
  std::string_view row_in(const LogEntry& entry, const LogEntry::Content& content, std::string_view after,
                          Arena& bytes);
  // The batches that the log refers to.
  std::set<std::int64_t> batches_in_use();
  const std::map<std::int64_t, PastLayout>& layouts();

  Transaction& transaction;
  const LoggedTable table;
  const Resources& resources;
  std::int64_t last_id;  // of a write or a chunk
  BatchCache batches{transaction};
  Fold fold{table.layout, table.entry.columns, table.policy, batches.origins()};
  Chunks chunks{transaction, table.entry.id, last_id, resources};
  Echoes echoes{transaction, table.entry.id, resources.sixteenths(1) / 2};

 private:
  bool needs_no_entry(const std::optional<StoredRow>& before, const std::optional<StoredRow>& after,
                      const Event& event);

  std::int64_t saved_id_;
  Write write_;
  const Batch* batch_ = nullptr;  // of that write
  LogEntry entry_;                // kept for its memory
  std::optional<std::map<std::int64_t, PastLayout>> layouts_;
};

}  // namespace elek::ledger
