// What can happen to one key.
#pragma once

#include "results/fates.h"
#include "spec/settings.h"
#include "types/row_layout.h"

namespace elek {

struct RowPlace {
  std::int64_t batch;
  std::int64_t line;
  auto operator<=>(const RowPlace&) const = default;
};

// One time that a table was written. The ledger keeps the numbers of these enums, and of an event's kind.
struct Write {
  enum class Kind : std::uint8_t {
    load,
    resumption,  // of a halted batch
    retry,       // rows come back from quarantine
    overwrite,   // likewise, and a person lets their conflicts win
    overrule,    // each key's row is what it is afterwards, as after a migration
    reversal,    // an undo, or the release that takes it back; it has no events of its own
    reordering,  // ends a reload, whose events now stand before those of the batches that arrived later
  };
  // What a write says of the keys that it lacks. A `part` says nothing. Under `replace`, the last write of a
  // batch is `whole`, so those keys are absent. It has `swept` if it also looked for stored rows to delete.
  enum class Coverage : std::uint8_t { part, whole, swept };

  std::int64_t id = 0;
  std::int64_t batch_id = 0;
  MergePolicy policy;
  Kind kind = Kind::load;
  Coverage coverage = Coverage::part;
  bool into_empty_table = false;
  std::int64_t first_refolded = 0;  // of a reversal or reordering: the first write that it has folded again
  std::int64_t layout_id = 0;
  Micros logged_at = 0;
};

struct Event {
  enum class Kind : std::uint8_t {
    put,
    repeat,  // the only line with its key, in a batch that replaces others, and it is the stored row again
    deletion,
    absence,
    rejected,  // the batch has the key in a line that is not merged
    erased,    // a put whose values are forgotten, or were lost to a change by hand
    overrule,
    amendment,  // only in the key log: an earlier put, with the columns that a backfill has read
  };
  // A batch is outdated if a later one that replaces it was loaded first.
  enum class Standing : std::uint8_t { counts, outdated, undone };
  struct Outcome {
    std::optional<Fate> fate;
    bool writes = false;  // the key has another row now, or none
    bool deletes = false;
    bool is_by_arrival = false;  // it has won or lost against other content, with no version to decide
  };

  Kind kind;
  const Write* write;
  StoredRow row;   // with no bytes unless it is put, repeated or set by an overrule
  Micros arrival;  // on the wall clock of the table's window
  Standing standing = Standing::counts;
  Outcome outcome;  // set by the fold

  [[nodiscard]] bool is_row() const { return kind == Kind::put || kind == Kind::repeat; }
  [[nodiscard]] RowPlace place() const { return {write->batch_id, row.line}; }
};

struct KeyState {
  std::string_view key;
  std::optional<StoredRow> row;
  std::optional<RowPlace> deletion;  // that arrived last
  // Rows that take the key if `row` is taken back. Under `replace: file` each other file has its best here,
  // and in a table with several senders, each other sender.
  std::vector<StoredRow> offers;
};

// All that is known of one key. It only views its bytes.
struct Past {
  KeyState first;                    // before the events
  std::optional<RowPlace> left_out;  // the last change before them that was rejected or undone
  std::vector<Event> events;         // in the order of their writes
  std::optional<StoredRow> now;      // in the table
};

}  // namespace elek
