// Reads the pasts of keys, from the key log and the table's rows.
#pragma once

#include "ledger/past/key_log.h"
#include "merge/sort/key_groups.h"

namespace elek::ledger {

// Keys whose pasts are to be read, in bounded memory.
class WantedKeys {
 public:
  explicit WantedKeys(KeyLog& log) : log_(log), keys_(log.resources.sixteenths(1)) {}

  void add(std::string_view key) { keys_.add(0, key); }
  [[nodiscard]] bool empty() const { return keys_.empty(); }
  // Those of the stored rows for which a condition holds.
  void add_stored(const std::string& which);
  // Those that have entries.
  void add_logged();
  // Each on which one of these batches may bear.
  void add_those_of(const std::set<std::int64_t>& batches);

 private:
  friend class PastReader;
  KeyLog& log_;
  KeyGroups<char> keys_;
};

// Whether a write without an entry for a key has repeated its stored row. Else the key is absent from a whole
// batch.
bool implies_repeat(const Fold& fold, const Write& write, const StoredRow& row);

// The log must get no further write while this lives.
class PastReader {
 public:
  // Each event has its standing. The past lives as long as the call.
  using Visit = std::function<void(Past&)>;

  // A snapshot that only repeats the one before has no event, unless its batch is in `focus`. The pasts end
  // before the write `until`, and `now` is the row that was stored then.
  PastReader(KeyLog& log, TableReader& rows, std::set<std::int64_t> focus = {},
             std::int64_t until = std::numeric_limits<std::int64_t>::max());

  // The keys must rise. `end_block` follows each block of them. It may write to the table, and the bytes of
  // those pasts are still there.
  void read(std::span<const std::string_view> keys, const Visit& visit,
            const std::function<void()>& end_block = {});
  void read(WantedKeys& wanted, const Visit& visit, const std::function<void()>& end_block = {});

  // Gives a past that was read the standings that it has once the batches in focus are reversed.
  void reverse(Past& past) { set_standings(past, true); }

  WriteCache writes;

 private:
  // A write that has changed the key or spoken of it.
  struct Step {
    const Write* write;
    std::optional<StoredRow> after;
    std::size_t first_event;  // in `events_`, where they stand in reverse
  };

  // False, and none is visited, if the keys have more entries than there is memory for.
  bool try_read(std::span<const std::string_view> keys, const Visit& visit);
  void rewind(std::span<const std::string_view> bodies, Past& past);
  void take_back(const LogEntry& entry, std::optional<StoredRow>& row, Past& past);
  [[nodiscard]] StoredRow row_of(const LogEntry& entry, const LogEntry::Content& content, RowPlace place,
                                 const std::optional<StoredRow>& after);
  [[nodiscard]] std::vector<const Write*> silent_writes(const Past& past);
  void add_silent(const Write& write, const std::optional<StoredRow>& row, Past& past);
  void replay(Past& past);
  void set_standings(Past& past, bool is_reversed);
  void amend(Past& past) const;
  bool is_kept_out(const Event& event);
  void settle_kind(Event& event);

  KeyLog& log_;
  TableReader& rows_;
  std::int64_t until_;
  std::map<std::int64_t, std::vector<std::int64_t>> kept_out_;  // lines, by batch
  std::size_t block_keys_ = std::numeric_limits<std::size_t>::max();
  Arena bytes_;
  // Of the key at hand.
  std::vector<LogEntry> entries_;
  std::vector<Step> steps_;
  std::vector<Event> events_;
  std::vector<StoredRow> amendments_;
};

}  // namespace elek::ledger
