#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "base/time/calendar.h"
#include "results/fates.h"

namespace elek {

class CommitGroup;
class LedgerPort;

// Which of the staged rows to merge, and how.
struct MergeScope {
  static constexpr std::int64_t no_end = std::numeric_limits<std::int64_t>::max();
  std::int64_t first_line = 0;      // those before it have their fates already
  std::int64_t last_line = no_end;  // those after it are halted
  bool is_whole = true;             // so that what it lacks is absent
  bool overwrite = false;           // conflicts win
  bool is_retry = false;            // its rows come back from quarantine
  bool rereads = false;             // the quarantine may have its bad rows already
  // For a table without `replace`: it is given the stored keys that the batch lacks, and leaves those that
  // are to be deleted. Each then counts as a tombstone in line 0.
  std::function<void(LedgerPort&, std::vector<std::string_view>& keys)> sweep;
  std::function<Micros(std::int64_t line)> arrival_of;  // if its rows have not all come at once
  std::function<bool(std::int64_t line)> repair_was_counted;
  std::function<void(std::int64_t line, Fate fate)> on_kept;  // hears of each row that goes to quarantine
  CommitGroup* group = nullptr;                               // while it is written as one of these

  // Whether the batch is through with this merge.
  [[nodiscard]] bool is_complete() const { return is_whole && last_line == no_end; }
};

struct Merged {
  Counts counts;  // of the rows in scope, and the halted ones
  ReasonTally reasons;
  std::int64_t replaceable = 0;    // stored rows that the batch could have deleted
  std::int64_t swept = 0;          // tombstones that `sweep` has added to the rows
  std::int64_t known_rejects = 0;  // rows whose entries the quarantine had already
  std::int64_t outranked = 0;      // stale by their arrival, with no version to decide
  std::int64_t unrestored = 0;     // deleted keys of which it is not known what other files say
  std::optional<std::string> newer_snapshot;
  std::optional<std::int64_t> first_rejected;  // a line that the store objected to
};

}  // namespace elek
