#include "batch/apply/block_merger.h"

#include <ranges>

#include "batch/group/commit_group.h"

namespace elek {

BlockMerger::BlockMerger(Parts parts, Planner::Batch planned)
    : parts_(std::move(parts)),
      planner_({table_.layout, table_.entry.columns, table_.settings.merge,
                table_.settings.subject.window ? &*table_.settings.subject.window : nullptr},
               std::move(planned)) {
  const ledger::Batch& batch = parts_.batch;
  origins_.emplace(batch.id, Planner::Origin{std::strong_ordering::equal, batch.generation, batch.file_id});
  if (table_.settings.merge.replace == Replace::file && !table_.layout.keyless())
    claims_.emplace(parts_.transaction, table_.layout, batch);
}

void BlockMerger::look_up(std::span<const Record> records) {
  keys_.clear();
  found_.clear();
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (keys_.empty() || keys_.back() != records[index].key()) {
      keys_.push_back(records[index].key());
      found_.emplace_back();
    }
    found_.back().end = index + 1;
  }
  stored_bytes_.clear();
  writer_.finder().lookup(keys_, [&](std::size_t index, const StoredRow& row) {
    found_[index].stored = {stored_bytes_.keep(row.packed), row.batch, row.line};
  });
  // Only a row that has been kept back can be older than a tombstone.
  if (parts_.scope.is_whole) return;
  tombstones_.look_up(keys_);
  for (std::size_t index = 0; index < keys_.size(); ++index)
    found_[index].tombstones = tombstones_.of(keys_[index]);
}

void BlockMerger::read_origins() {
  std::set<std::int64_t> unknown;
  const auto note = [&](std::int64_t batch) {
    if (!origins_.contains(batch)) unknown.insert(batch);
  };
  for (const Planner::Key& key : found_) {
    if (key.stored) note(key.stored->batch);
    for (const RowPlace tombstone : key.tombstones) note(tombstone.batch);
  }
  CommitGroup* group = parts_.scope.group;
  for (const auto& [id, other] :
       group != nullptr ? group->read_batches(unknown) : ledger::read_batches(parts_.transaction, unknown))
    origins_.emplace(id,
                     Planner::Origin{compare_arrival(parts_.batch, other), other.generation, other.file_id});
}

void BlockMerger::merge(std::span<const Record> records, bool starts_a_key) {
  if (records.empty()) return;
  StoredRules& rules = parts_.rules;
  rules.examine(records);
  look_up(records);
  read_origins();
  Planner::Block block{records, found_, origins_, starts_a_key};
  if (!rules.empty() || table_.limits.any())
    block.objections = [&](std::size_t index) {
      const Record& record = records[index];
      std::vector<Reason> reasons = table_.limits.violations(record.row(), record.key().size(), table_.layout,
                                                             parts_.transaction.dialect());
      return reasons.empty() && !rules.empty() ? rules.violations(record, index) : reasons;
    };
  planner_.plan(block, plan_);

  parts_.merged.counts += plan_.counts;
  parts_.merged.outranked += plan_.outranked;
  std::ranges::for_each(plan_.rejections, std::ref(parts_.reject));
  if (claims_) claims_->add(plan_.claims);
  tombstones_.add(plan_.tombstones);
  parts_.recorder.record(block, plan_);
  writer_.apply(plan_.changes);
}

void BlockMerger::remove(std::span<const std::string_view> keys) {
  std::vector<Change> changes;
  changes.reserve(keys.size());
  for (const std::string_view key : keys) changes.push_back({Change::Op::remove, key});
  Arena bytes;
  std::vector<std::string_view> stored(keys.size());
  if (table_.settings.subject.window || table_.settings.is_exported || claims_ ||
      parts_.recorder.needs_removed_rows())
    writer_.rows().lookup(keys, [&](std::size_t index, const StoredRow& row) {
      changes[index].before = {stored[index] = bytes.keep(row.packed), row.batch, row.line};
    });
  if (claims_)
    for (const auto [change, owner] : std::views::zip(changes, claims_->other_owners(keys, stored)))
      if (owner) change = {Change::Op::update, change.key, change.before, *owner};
  parts_.merged.counts.deleted += std::ranges::count(changes, Change::Op::remove, &Change::op);
  parts_.recorder.record_absence(changes);
  writer_.apply(changes);
}

}  // namespace elek
