#pragma once

#include "batch/undo/timelines.h"
#include "ledger/tombstone_log.h"

namespace elek {

// Merges a key's timeline once more, by the planner, as if some batches had never come.
class Remerger {
 public:
  struct RowFate {
    StoredRow row;
    Fate fate;
    std::vector<Reason> reasons;  // of a conflict
    Micros arrival;
  };
  struct Outcome {
    std::optional<StoredRow> row;
    std::vector<RowFate> fates;

    [[nodiscard]] const RowFate* fate_of(const StoredRow& place) const;
  };

  Remerger(Journal& journal, std::set<std::int64_t> left_out);

  // To be called for each block, before its timelines are merged.
  void prepare(std::span<const Timeline> timelines);
  Outcome merge(const Timeline& timeline);

  std::map<std::int64_t, Counts> counts;  // by batch, of all timelines so far; without `received`

 private:
  // Under `replace: file`, the best row that each file has for the key.
  using Offers = std::map<std::int64_t, StoredRow>;

  const Planner& planner_for(const Step& step);
  void merge_row(const Step& step, const Timeline::Row& row, bool is_first, Outcome& outcome);
  void merge_event(const Timeline::Event& event, Offers& offers, Outcome& outcome);
  void note_offers(const Timeline::Event& event, std::span<const RowFate> fates, Offers& offers);
  [[nodiscard]] bool beats(const StoredRow& row, const StoredRow& other, const MergePolicy& policy);
  [[nodiscard]] std::optional<StoredRow> best_offer(const Offers& offers, const StoredRow& replaced,
                                                    const MergePolicy& policy);

  Journal& journal_;
  const RowLayout& layout_ = journal_.table.layout;
  std::set<std::int64_t> left_out_;
  std::set<const Step*> outdated_;
  std::map<std::int64_t, const Step*> first_steps_;  // by batch
  std::optional<Window> window_;
  ledger::Batch of_the_table_{.table_id = journal_.table.entry.id};
  ledger::TombstoneLog tombstones_{journal_.transaction, of_the_table_, true};
  RowComparer comparer_{layout_, journal_.table.entry.columns, {}};
  std::map<const Step*, Planner> planners_;
  Micros arrival_ = 0;  // of the row at hand
  std::unordered_map<std::int64_t, Planner::Origin> origins_;
  MergePlan plan_;
};

}  // namespace elek
