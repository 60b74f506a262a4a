// The one place where rows that passed the rules get their fates, whatever the source and the store.
// It does no I/O: all that it needs of the table and the ledger is handed to it.
#pragma once

#include <functional>
#include <unordered_map>

#include "merge/change.h"
#include "merge/row_comparer.h"
#include "merge/sort/record.h"

namespace elek {

// Of a row, or of a tombstone.
struct RowPlace {
  std::int64_t batch;
  std::int64_t line;
};

struct MergePlan {
  struct Rejection {
    const Record* record;
    Fate fate;
    std::vector<Reason> reasons;
  };
  // Under `replace: file`: a file has this row too, though the table credits another.
  struct Claim {
    std::string_view key;
    StoredRow row;
    std::int64_t file_id;
  };

  std::vector<Fate> fates;      // one for each record
  std::vector<Change> changes;  // at most one for each key
  std::vector<Rejection> rejections;
  std::vector<Claim> claims;
  std::vector<const Record*> tombstones;
  Counts counts;
  std::int64_t outranked = 0;  // stale by their arrival, with no version to decide
};

class Planner {
 public:
  struct Table {
    const RowLayout& layout;
    std::span<const ColumnHistory> columns;
    MergePolicy policy;
    const Window* window = nullptr;
  };
  struct Batch {
    std::int64_t id = 0;
    std::int64_t file_id = 0;
    Micros arrival = 0;
    bool outdated = false;         // a snapshot that is older than the one in the table
    bool overwrite = false;        // conflicts win
    bool some_come_later = false;  // from quarantine, and must then see which keys the batch has claimed
    std::function<Micros(std::int64_t line)> arrival_of;  // if its rows have not all come at once
    std::function<bool(std::int64_t line)> repair_was_counted;
  };
  // What is known of the batch that a stored row or a tombstone came from.
  struct Origin {
    std::strong_ordering arrival;  // of the incoming batch against that one
    std::int64_t generation;
    std::int64_t file_id;
  };
  struct Key {
    std::size_t end;  // of its records in the block
    std::optional<StoredRow> stored;
    std::span<const RowPlace> tombstones;
  };
  struct Block {
    std::span<const Record> records;  // by key, then line
    std::span<const Key> keys;
    const std::unordered_map<std::int64_t, Origin>& origins;  // by batch; the incoming one is among them
    bool starts_a_key = true;  // else earlier lines with the first key were in the block before
    // Why the table cannot take a record, by its index. Asked only of those that would be written.
    std::function<std::vector<Reason>(std::size_t)> objections;
  };

  Planner(const Table& table, Batch batch);

  // Overwrites `plan`, which then views the block's bytes.
  void plan(const Block& block, MergePlan& plan) const;

 private:
  struct Row;
  // Each returns whether the record takes the stored row's place.
  bool plan_row(const Row& row, MergePlan& plan) const;
  static bool plan_tombstone(const Row& row, MergePlan& plan);
  // Counts a late row, or returns why it is refused.
  std::optional<Reason> judge_lateness(const Row& row, Fate fate, MergePlan& plan) const;

  const RowLayout& layout_;
  MergePolicy policy_;
  const Window* window_;
  Batch batch_;
  RowComparer comparer_;
  std::size_t window_slot_ = window_ != nullptr ? layout_.slot_of(window_->column) : 0;
  Micros closed_before_ = window_ != nullptr ? window_->closed_before(batch_.arrival) : 0;
};

}  // namespace elek
