// The fold: from a key's events and the table's policy to its states, and each event's fate. No other code
// picks a winner. Loading is one more step of it, undo is the fold without a batch, and the history is its
// states. It does no I/O.
#pragma once

#include "merge/event.h"
#include "merge/origin.h"
#include "merge/row_comparer.h"

namespace elek {

// The fate of a row that has a rival for its key, and does not replace it by right. `rank` is its own against
// the rival's.
Event::Outcome contest(OnChange on_change, bool has_equal_content, std::strong_ordering rank);

class Fold {
 public:
  // `columns` are the contract's. `policy` is today's; each event is folded by that of its own write.
  Fold(const RowLayout& layout, std::span<const ColumnHistory> columns, MergePolicy policy, Origins origins);

  // A step in two halves, between which the table may refuse the row.
  [[nodiscard]] Event::Outcome decide(const KeyState& state, const Event& event) const;
  void apply(KeyState& state, const Event& event) const;
  // The step for one of a key's events, after those before it. A row that comes back from quarantine takes
  // its fate from its earlier event.
  void step(KeyState& state, std::span<Event> events, std::size_t index) const;
  // Sets the outcome of each event, and returns the last state.
  KeyState run(Past& past) const;

  // Takes the rows of some batches out of what a past starts with, and out of its overrules.
  void leave_out(Past& past, const std::function<bool(std::int64_t batch)>& is_void) const;
  // Moves the events of a reload before those that were written earlier, but arrived later.
  void reorder(std::span<Event> events, const Write& reordering) const;

  // Whether the write replaces the row by right: it is from the sender's earlier snapshot or version of the
  // file, or was cut off.
  [[nodiscard]] bool supersedes(const Write& write, const StoredRow& row) const;
  // Whether another file's row may now beat the one that took this one's place.
  [[nodiscard]] bool may_have_lost_its_lead(const StoredRow& before,
                                            const std::optional<StoredRow>& after) const;
  // By version, and then by arrival.
  [[nodiscard]] std::strong_ordering rank(const StoredRow& row, const StoredRow& other,
                                          const MergePolicy& by) const;
  // The same for rows whose versions are at hand, packed.
  [[nodiscard]] std::strong_ordering rank(std::string_view version, RowPlace place,
                                          std::string_view other_version, RowPlace other) const {
    return version != other_version ? version <=> other_version : arrival(place, other);
  }
  [[nodiscard]] std::strong_ordering arrival(RowPlace place, RowPlace other) const;
  [[nodiscard]] std::strong_ordering version(const StoredRow& row, const StoredRow& other,
                                             const MergePolicy& by) const;
  [[nodiscard]] bool has_same_values(std::string_view key, const StoredRow& row,
                                     const StoredRow& other) const;
  // One reason for each column in which a conflict differs from the stored row.
  [[nodiscard]] std::vector<Reason> differences(const KeyState& state, const Event& event) const;

  const RowLayout& layout;
  const MergePolicy policy;
  const Origins origins;
  const bool keeps_offers = (policy.replace == Replace::file || policy.is_shared) && !layout.keyless();

 private:
  [[nodiscard]] Event::Outcome decide_row(const KeyState& state, const Event& event) const;
  [[nodiscard]] RowComparer::Pair pair_of(const KeyState& state, const Event& event) const;
  [[nodiscard]] bool beats(const StoredRow& row, const StoredRow& other, const MergePolicy& by) const;
  [[nodiscard]] bool precedes_a_deletion(const KeyState& state, const Event& event) const;
  void note_offer(KeyState& state, const Event& event) const;
  void note_senders_offer(KeyState& state, const Event& event) const;
  // Gives the key to the best offer that may have it, if there is no row or it beats the row.
  void promote_offer(KeyState& state, const StoredRow& replaced, const MergePolicy& by) const;

  RowComparer comparer_;
};

// Whether a row's window had closed when the row arrived.
inline bool is_late(const Window& window, Value event, Micros closed_before) {
  return !event.is_null() && window.wall_time(event) < closed_before;
}

}  // namespace elek
