// The versions of a row follow from its sightings alone, in whatever order those were loaded.
#pragma once

#include "batch/loaded_table.h"
#include "ledger/past/batch_cache.h"
#include "ledger/past/sightings.h"
#include "merge/row_comparer.h"

namespace elek {

struct SeenRow : ledger::Sighting {
  std::string_view row;
};

struct Version {
  StoredRow row;
  Micros from;
  std::optional<Micros> to;

  bool operator==(const Version&) const = default;
};

// Under `replace: table`, a snapshot without a sighting of a key says what the one before it said.
class VersionFinder {
 public:
  VersionFinder(const LoadedTable& table, ledger::BatchCache& batches) : table_(table), batches_(batches) {}

  // It sorts the sightings.
  std::vector<Version> versions_of(std::string_view key, std::vector<SeenRow>& sightings);
  // The last that is of this batch or an earlier one, if any. It sorts them too.
  SeenRow* last_up_to(const ledger::Batch& batch, std::vector<SeenRow>& sightings);
  // Not if it is undone, or if a dated file has been mended since.
  bool counts(const ledger::Batch& batch);
  // The snapshots that come after this one.
  std::span<const ledger::Batch* const> snapshots_after(const ledger::Batch& batch);
  [[nodiscard]] bool has_same_values(std::string_view key, std::string_view row,
                                     std::string_view other) const {
    return comparer_.has_same_values({row.substr(key.size()), other.substr(key.size())});
  }

 private:
  void sort(std::vector<SeenRow>& sightings);
  [[nodiscard]] std::string_view version_of(const SeenRow& seen) const;
  // Whether the first gives way to the second, by the table's policy.
  bool loses_to(const SeenRow& a, const SeenRow& b);
  // Each returns the states that the key went through, in order.
  std::vector<SeenRow> by_snapshots(std::span<const SeenRow> sightings);
  std::vector<SeenRow> by_rewritten_files(std::span<const SeenRow> sightings);
  std::vector<SeenRow> by_version(std::span<const SeenRow> sightings);
  [[nodiscard]] Micros time_of(const SeenRow& seen) const;
  void add_state(std::string_view key, const SeenRow& state, bool is_in_order,
                 std::vector<Version>& versions);

  const LoadedTable& table_;
  const MergePolicy& policy_ = table_.settings.merge;
  ledger::BatchCache& batches_;
  RowComparer comparer_{table_.layout, table_.entry.columns, {}};
};

}  // namespace elek
