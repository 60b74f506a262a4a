#include "merge/planner.h"

#include <fmt/format.h>

namespace elek {

// One record of a block, beside the row that the table has by then.
struct Planner::Row {
  const Block& block;
  const Key& key;
  std::size_t index;
  const std::optional<StoredRow>& stored;
  bool first_of_key;
  const Record& record = block.records[index];

  [[nodiscard]] std::strong_ordering arrival_against(const Origin& origin, std::int64_t line) const {
    return origin.arrival != 0 ? origin.arrival : record.header.line <=> line;
  }
  [[nodiscard]] bool comes_before(RowPlace other) const {
    return arrival_against(block.origins.at(other.batch), other.line) < 0;
  }
  // The next block may have more of the last key.
  [[nodiscard]] bool may_be_followed() const {
    return index + 1 < key.end || key.end == block.records.size();
  }

  void reject(Fate fate, std::vector<Reason> reasons, MergePlan& plan) const {
    plan.fates[index] = fate;
    plan.rejections.push_back({&record, fate, std::move(reasons)});
  }
};

Planner::Planner(const Table& table, Batch batch)
    : layout_(table.layout),
      policy_(table.policy),
      window_(table.window),
      batch_(std::move(batch)),
      comparer_(table.layout, table.columns, table.policy.version) {}

std::optional<Reason> Planner::judge_lateness(const Row& row, Fate fate, MergePlan& plan) const {
  const Micros arrival = batch_.arrival_of ? batch_.arrival_of(row.record.header.line) : batch_.arrival;
  const Micros closed_before = batch_.arrival_of ? window_->closed_before(arrival) : closed_before_;
  const auto is_closed = [&](Value event) {
    return !event.is_null() && window_->wall_time(event) < closed_before;
  };
  Value event = layout_.value(row.record.row(), window_slot_);
  if (!window_->quarantine_late) {
    if (fate == Fate::loaded && is_closed(event)) ++plan.counts.late;
    return std::nullopt;
  }
  // Taking a row out of a closed window changes it, too.
  if (row.stored && !is_closed(event)) event = layout_.value(row.stored->packed, window_slot_);
  if (!is_closed(event)) return std::nullopt;
  const Column& column = layout_.slots()[window_slot_].column;
  return Reason{column.name, "late",
                fmt::format("{} is in a window that had closed when the row arrived, at {}",
                            shown(event, column), timestamp_text(arrival - window_->phase()))};
}

bool Planner::plan_tombstone(const Row& row, MergePlan& plan) {
  plan.tombstones.push_back(&row.record);
  const bool removes = row.stored && !row.comes_before({row.stored->batch, row.stored->line});
  plan.fates[row.index] = removes ? Fate::updated : row.stored ? Fate::stale : Fate::duplicate;
  if (row.stored) ++(removes ? plan.counts.deleted : plan.outranked);
  return removes;
}

bool Planner::plan_row(const Row& row, MergePlan& plan) const {
  const Record& record = row.record;
  plan.fates[row.index] = Fate::stale;
  for (const RowPlace tombstone : row.key.tombstones)
    if (row.comes_before(tombstone)) return false;

  std::optional<Comparison> comparison;
  RowComparer::Pair pair{};
  std::int64_t owner = batch_.file_id;
  if (row.stored) {
    const Origin& origin = row.block.origins.at(row.stored->batch);
    owner = origin.file_id;
    pair = {record.row().substr(record.key().size()), row.stored->packed.substr(record.key().size()),
            origin.generation};
    comparison = comparer_.compare(pair);
    comparison->arrival = row.arrival_against(origin, row.stored->line);
    comparison->supersedes =
        row.first_of_key && row.stored->batch != batch_.id &&
        (policy_.replace == Replace::table || (policy_.replace == Replace::file && owner == batch_.file_id));
  }
  Decision decision = classify(comparison, policy_.on_change, batch_.outdated);
  // A row that is as it was need not be rewritten, unless another line may yet ask whose it is.
  if (comparison && comparison->supersedes && !batch_.outdated)
    decision.write |= batch_.some_come_later || row.may_be_followed();
  if (batch_.overwrite && decision.fate == Fate::conflict) decision = {Fate::updated, true};

  std::vector<Reason> objections;
  if (decision.write && row.block.objections) objections = row.block.objections(row.index);
  if (window_ != nullptr && objections.empty() &&
      (decision.fate == Fate::loaded || decision.fate == Fate::updated))
    if (auto late = judge_lateness(row, decision.fate, plan)) objections.push_back(std::move(*late));
  if (!objections.empty()) {
    row.reject(Fate::quarantined, std::move(objections), plan);
    return false;
  }

  plan.fates[row.index] = decision.fate;
  if (record.header.repaired && !(batch_.repair_was_counted && batch_.repair_was_counted(record.header.line)))
    ++plan.counts.repaired;
  if (decision.fate == Fate::stale && comparison && comparison->version == 0) ++plan.outranked;
  if (decision.fate == Fate::conflict) row.reject(Fate::conflict, comparer_.differences(pair), plan);
  if (decision.fate == Fate::duplicate && owner != batch_.file_id && policy_.replace == Replace::file &&
      !layout_.keyless())
    plan.claims.push_back(
        decision.write
            ? MergePlan::Claim{record.key(), *row.stored, owner}
            : MergePlan::Claim{record.key(), {record.row(), batch_.id, record.header.line}, batch_.file_id});
  return decision.write;
}

void Planner::plan(const Block& block, MergePlan& plan) const {
  plan = {.fates = std::move(plan.fates), .changes = std::move(plan.changes)};  // for their memory
  plan.fates.resize(block.records.size());
  plan.changes.clear();
  std::size_t index = 0;
  for (const Key& key : block.keys) {
    std::optional<StoredRow> current = key.stored;
    bool written = false;
    for (bool first = index > 0 || block.starts_a_key; index < key.end; ++index, first = false) {
      const Row row{block, key, index, current, first};
      const bool removal = row.record.header.removal;
      const bool writes = removal ? plan_tombstone(row, plan) : plan_row(row, plan);
      ++plan.counts[plan.fates[index]];
      if (!writes) continue;
      written = true;
      current = {row.record.row(), batch_.id, row.record.header.line};
      if (removal) current.reset();
    }
    if (!written || (!key.stored && !current)) continue;
    plan.changes.push_back(Change::between(block.records[index - 1].key(), key.stored, current));
  }
  plan.counts.received = std::ssize(block.records);
}

}  // namespace elek
