// What a merge is given, and what it gives back.
#pragma once

#include <set>
#include "batch/merging/landmarks.h"
#include "ledger/batches.h"
#include "types/magnitudes.h"

namespace elek {

// A batch, as its merge sees it.
class IncomingBatch {
 public:
  virtual ~IncomingBatch() = default;

  // On the wall clock of the table's window.
  [[nodiscard]] virtual Micros arrival_of(std::int64_t /*line*/) const { return entry.arrival; }
  // For a table without `replace`: whether the batch deletes some of the stored keys that it lacks. If so,
  // `pick_deleted` is given those keys, and leaves the ones to delete. Each then counts as a tombstone in
  // line 0.
  [[nodiscard]] virtual bool deletes_absent_keys() const { return false; }
  virtual void pick_deleted(LedgerPort& /*ledger*/, std::vector<std::string_view>& /*keys*/) const {}
  // Whether the quarantine may have its bad rows already.
  [[nodiscard]] virtual bool repeats_rejects() const { return false; }
  // Whether a deletion that is loaded already may be later than some of its rows.
  [[nodiscard]] virtual bool may_precede_deletions() const { return false; }
  // Whether its rows are a log's changes, of which only each key's last must have a parent that is still
  // there.
  [[nodiscard]] virtual bool has_changes() const { return false; }
  // Whether the log goes on to delete the key, in a later batch.
  [[nodiscard]] virtual bool deletes_later(std::string_view /*key*/) const { return false; }
  // Hears of each row that goes to quarantine.
  virtual void note_quarantined(std::int64_t /*line*/, Fate /*fate*/) {}

  ledger::Batch entry;  // its name, kind and arrival from the start; its digest once it is read
};

// An empty text fills a column no more than a null does.
inline bool is_blank(Value value, Type type) {
  return value.is_null() || (type.kind == Kind::text && value.text().empty());
}

// Which of a batch's rows are merged.
struct MergeScope {
  enum class Rows : std::uint8_t {
    sent,         // all that the source has given
    doubted,      // the same, but a person sends them all to quarantine, so that they replace nothing
    retried,      // some that come back from there
    overwriting,  // the same, and their conflicts win
  };
  static constexpr std::int64_t no_end = std::numeric_limits<std::int64_t>::max();

  Rows rows = Rows::sent;
  std::int64_t first_line = 0;                // those before it have their fates already
  std::int64_t last_line = no_end;            // those after it are halted
  std::map<std::size_t, std::int64_t> wiped;  // what `Merged` starts with
  std::vector<std::size_t> measured;          // slots whose changes are of interest
  std::set<std::string> record_columns;       // under `unnest`: those that are no element's, in lower case

  [[nodiscard]] bool is_retry() const { return rows == Rows::retried || rows == Rows::overwriting; }
  // Whether the batch is through with this merge, so that what it lacks is absent.
  [[nodiscard]] bool is_complete() const { return rows == Rows::sent && last_line == no_end; }
};

struct Merged {
  Counts counts;  // of the rows in scope, and the halted ones
  ReasonTally reasons;
  std::int64_t replaceable = 0;    // stored rows that the batch could have deleted
  std::int64_t swept = 0;          // tombstones that `pick_deleted` has added to the rows
  std::int64_t known_rejects = 0;  // rows whose entries the quarantine had already
  std::int64_t unrestored = 0;     // deleted keys of which it is not known what other files say
  std::optional<std::string> newer_snapshot;
  std::optional<std::int64_t> first_rejected;  // a line that the store objected to

  // Other files that had other content for one of its keys, where only the order of arrival decided.
  std::set<std::int64_t> lost_to;
  std::set<std::int64_t> won_over;
  // Of the lines that brought a new key, and those that had a stored one.
  std::int64_t first_new_line = MergeScope::no_end;
  std::int64_t last_new_line = 0;
  std::int64_t last_known_line = 0;
  std::map<std::size_t, std::int64_t> wiped;  // stored values that it has made null, in some slots
  std::map<std::size_t, Magnitudes> changes;  // a sample of the values that it has written anew, by slot
  LandmarkFindings landmarks;
  bool deletes_a_cut_row = false;
};

}  // namespace elek
