#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "batch/profile/scale.h"
#include "batch/table/loaded_table.h"
#include "results/signs.h"

namespace elek {

// What is usual for a source. It commits with each batch, and inspection.h holds the next one against it.
// It has no value of any row.
struct Profile {
  struct Column {
    // Of recent rows, up to the last that filled it.
    double rows = 0;
    double filled = 0;
    std::int64_t rows_since = 0;
    bool may_be_renamed = false;          // an unknown name has turned up since
    Micros first_date = latest_moment;    // of a file that filled it
    Micros steady_since = latest_moment;  // each batch from this arrival on has filled it
    std::int64_t wiped = 0;               // stored values, since the last batch that filled it
    Scale scale;
    Scale scale_of_changes;  // for batches in which most values are stored already
  };
  // A person's release.
  struct Answer {
    std::string sign;
    std::string subject;
    std::int64_t batch = 0;
  };
  // How the sender writes numbers and dates. The lists have a few batches that showed it.
  struct Habits {
    std::vector<std::int64_t> commas;
    bool has_points = false;
    std::int64_t day_first = 0;  // dates with dots
    std::int64_t month_first = 0;
    std::vector<std::int64_t> unsure_points;  // that were taken as written
    std::vector<std::int64_t> unsure_dots;
  };
  // Of a file without a key.
  struct Sample {
    std::int64_t file = 0;
    std::int64_t batch = 0;
    std::vector<std::uint32_t> hashes;  // the lowest of its rows'
  };
  enum class Rolling : std::uint8_t { unknown, no, yes };
  struct Topic {
    // Messages whose key was their row's, or was not.
    std::int64_t keys_alike = 0;
    std::int64_t keys_unlike = 0;
    std::map<std::int32_t, Micros> last_tombstones;  // by partition
  };

  // Nothing until a batch has taught it.
  static std::optional<Profile> stored(LedgerPort& transaction, ledger::SourceId source);
  // A source that has none yet starts with what its table shows.
  static Profile read(Transaction& transaction, const LoadedTable& table);
  void write(LedgerPort& transaction, ledger::SourceId source) const;

  [[nodiscard]] bool accepts(Sign sign, const std::string& subject = "") const;
  void accept(const Surprise& surprise, std::int64_t batch);
  // Takes back what an undone batch has taught.
  void forget(std::int64_t batch);

  std::map<std::string, Column> columns;  // by name, in lower case
  std::set<std::uint32_t> unknown_names;  // hashes of those that the contract lacks
  std::set<std::string> record_columns;   // under `unnest`, those that are no element's
  std::vector<Answer> answers;
  Habits habits;
  Rolling rolling = Rolling::unknown;  // whether old rows leave at its end as new ones come at its top
  std::vector<Sample> samples;
  Topic topic;
};

// Whether a column's scale is watched.
bool has_a_scale(const TableSettings& table, std::size_t column);

void rename_in_profile(LedgerPort& transaction, std::int64_t table_id, const std::string& from,
                       const std::string& to);

}  // namespace elek
