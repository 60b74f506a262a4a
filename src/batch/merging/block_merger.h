// Takes a block of one batch's records into the table: looks up their keys, takes one step of the fold for
// each, and passes the result to the gate. The next block sees what this one wrote.
#pragma once

#include "batch/gate/gate.h"
#include "batch/merging/merged.h"
#include "batch/merging/stored_rules.h"

namespace elek {

class BlockMerger {
 public:
  using Reject = std::function<void(const Record&, Fate, const std::vector<Reason>&)>;

  // `write` is the one that the gate has begun.
  BlockMerger(Gate& gate, const Write& write, const IncomingBatch& batch, StoredRules& rules, Merged& merged,
              Reject reject);

  void merge(std::span<const Record> records);
  // The batch has the record's key, but does not merge it.
  void pass_over(const Record& record);
  // Deletes stored rows that the batch no longer has.
  void remove(std::span<const std::string_view> keys);
  // Under `replace: file`, gives each key that the batch has given up to the file that now has the best row
  // for it.
  void finish();

 private:
  struct Key {
    std::optional<StoredRow> stored;
    std::optional<RowPlace> deletion;
  };

  void look_up();
  [[nodiscard]] Event event_of(const Record& record) const;
  // Why the table cannot take a row that the fold lets in. It counts one that is merely late.
  std::vector<Reason> objections(const Record& record, std::size_t index, const Event& event);
  std::optional<Reason> judge_lateness(const Event& event);
  bool is_short_lived(std::size_t index);
  void note_contest(const Event& event);
  void measure_change(const Event& event);
  void step(const Record& record, std::size_t index);
  void pass(const std::optional<StoredRow>& before, bool is_alone);

  Gate& gate_;
  const LoadedTable& table_ = gate_.table;
  const Fold& fold_ = gate_.log.fold;
  const Write& write_;
  const IncomingBatch& batch_;
  StoredRules& rules_;
  std::span<const Record> records_;  // of the block
  Merged& merged_;
  Reject reject_;
  Event::Standing standing_ = merged_.newer_snapshot ? Event::Standing::outdated : Event::Standing::counts;
  const std::optional<Window>& window_ = table_.settings.subject.window;
  std::size_t window_slot_ = window_ ? table_.layout.slot_of(window_->column) : 0;
  std::optional<std::pair<Micros, Micros>> closed_before_;  // by the last arrival
  std::optional<ledger::PastReader> deletions_;
  std::optional<ledger::WantedKeys> given_up_;
  std::int64_t written_ = 0;  // rows

  // Of the block and the key at hand, and kept only for their memory.
  std::vector<std::string_view> keys_;
  std::vector<Key> found_;
  Arena stored_bytes_;
  KeyState state_;
  std::vector<Event> events_;
};

}  // namespace elek
