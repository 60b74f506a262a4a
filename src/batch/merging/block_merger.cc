#include "batch/merging/block_merger.h"

#include <ranges>

#include <fmt/format.h>

namespace elek {

BlockMerger::BlockMerger(Gate& gate, const Write& write, const IncomingBatch& batch, StoredRules& rules,
                         Merged& merged, Reject reject)
    : gate_(gate), write_(write), batch_(batch), rules_(rules), merged_(merged), reject_(std::move(reject)) {
  const bool comes_back = write.kind == Write::Kind::retry || write.kind == Write::Kind::overwrite;
  if ((table_.may_meet_deletions ||
       (comes_back ? batch.entry.kind != BatchKind::file : batch.may_precede_deletions())) &&
      gate.log.chunks.has("has_marks = 1"))
    deletions_.emplace(gate.log, gate.rows());
}

void BlockMerger::look_up() {
  found_.assign(keys_.size(), {});
  stored_bytes_.clear();
  std::set<std::int64_t> batches;
  std::int64_t last_batch = write_.batch_id;
  gate_.finder().lookup(keys_, [&](std::size_t index, const StoredRow& row) {
    found_[index].stored = {stored_bytes_.keep(row.packed), row.batch, row.line};
    if (std::exchange(last_batch, row.batch) != row.batch) batches.insert(row.batch);
  });
  gate_.log.batches.preload(std::move(batches));
  if (!deletions_) return;
  std::vector<std::string_view> sought;
  std::vector<Key*> of_sought;
  for (const auto [key, found] : std::views::zip(keys_, found_)) {
    // A stored row is later than the key's deletions, so only a version lets an earlier row beat it.
    if (found.stored && write_.kind == Write::Kind::load &&
        !(write_.policy.is_shared && write_.policy.version))
      continue;
    sought.push_back(key);
    of_sought.push_back(&found);
  }
  deletions_->read(sought, [&, key = of_sought.begin()](Past& past) mutable {
    (*key++)->deletion = fold_.run(past).deletion;
  });
}

Event BlockMerger::event_of(const Record& record) const {
  const Record::Header& header = record.header;
  Event event{Event::Kind::put,
              &write_,
              {record.row(), write_.batch_id, header.line},
              batch_.arrival_of(header.line),
              standing_};
  if (header.removal) {
    event.kind = Event::Kind::deletion;
    event.row.packed = {};
  } else if (header.alone && state_.row && state_.row->packed == record.row() &&
             ledger::implies_repeat(fold_, write_, *state_.row)) {
    event.kind = Event::Kind::repeat;
  }
  return event;
}

std::optional<Reason> BlockMerger::judge_lateness(const Event& event) {
  if (!closed_before_ || closed_before_->first != event.arrival)
    closed_before_ = {event.arrival, window_->closed_before(event.arrival)};
  const auto is_closed = [&](Value time) { return is_late(*window_, time, closed_before_->second); };
  Value time = table_.layout.value(event.row.packed, window_slot_);
  if (!window_->quarantine_late) {
    if (event.outcome.fate == Fate::loaded && is_closed(time)) ++merged_.counts.late;
    return std::nullopt;
  }
  // Taking a row out of a closed window changes it, too.
  if (state_.row && !is_closed(time)) time = table_.layout.value(state_.row->packed, window_slot_);
  if (!is_closed(time)) return std::nullopt;
  const Column& column = table_.layout.slots()[window_slot_].column;
  return Reason{column.name, "late",
                fmt::format("{} is in a window that had closed when the row arrived, at {}",
                            shown(time, column), timestamp_text(event.arrival - window_->phase()))};
}

// A parent that has been deleted since was there when such a row was written.
bool BlockMerger::is_short_lived(std::size_t index) {
  if (rules_.has_its_parents(index) || !batch_.has_changes()) return false;
  const std::string_view key = records_[index].key();
  const auto of_key = std::ranges::partition_point(records_.subspan(index),
                                                   [&](const Record& record) { return record.key() == key; });
  const auto last = static_cast<std::size_t>(&*std::prev(of_key) - records_.data());
  return records_[last].header.removal || records_[last].header.followed || rules_.has_its_parents(last) ||
         batch_.deletes_later(key);
}

std::vector<Reason> BlockMerger::objections(const Record& record, std::size_t index, const Event& event) {
  std::vector<Reason> reasons;
  if (table_.limits.any())
    reasons = table_.limits.violations(record.row(), record.key().size(), table_.layout,
                                       gate_.transaction.dialect());
  if (reasons.empty() && !rules_.empty()) reasons = rules_.violations(record, index, !is_short_lived(index));
  if (reasons.empty() && window_ && event.outcome.fate != Fate::duplicate)
    if (auto late = judge_lateness(event)) reasons.push_back(std::move(*late));
  return reasons;
}

void BlockMerger::note_contest(const Event& event) {
  const std::int64_t line = event.row.line;
  if (!state_.row) {
    merged_.first_new_line = std::min(merged_.first_new_line, line);
    merged_.last_new_line = std::max(merged_.last_new_line, line);
    return;
  }
  merged_.last_known_line = std::max(merged_.last_known_line, line);
  if (event.outcome.fate == Fate::updated && event.is_row())
    for (auto& [slot, wiped] : merged_.wiped)
      wiped +=
          is_blank(table_.layout.value(state_.row->packed, slot), table_.layout.slots()[slot].column.type)
              ? 0
              : 1;
  if (event.outcome.is_by_arrival && batch_.entry.kind == BatchKind::file)
    (event.outcome.writes ? merged_.won_over : merged_.lost_to).insert(state_.row->batch);
}

void BlockMerger::measure_change(const Event& event) {
  constexpr std::int64_t in_full = 4096;
  constexpr std::int64_t step = 64;
  ++written_;
  if (written_ > in_full && written_ % step != 0) return;
  for (auto& [slot, sizes] : merged_.changes) {
    const Value value = table_.layout.value(event.row.packed, slot);
    if (value.is_null() || (state_.row && table_.layout.part(state_.row->packed, slot) ==
                                              table_.layout.part(event.row.packed, slot)))
      continue;
    if (const double number = to_double(value, table_.layout.slots()[slot].column.type); number != 0)
      sizes.add(Magnitudes::bin_of(number), written_ > in_full ? step : 1);
  }
}

void BlockMerger::step(const Record& record, std::size_t index) {
  Counts& counts = merged_.counts;
  Event& event = events_.emplace_back(event_of(record));
  event.outcome = fold_.decide(state_, event);
  if (event.outcome.writes && event.is_row()) {
    if (const std::vector<Reason> reasons = objections(record, index, event); !reasons.empty()) {
      event = {Event::Kind::rejected,
               &write_,
               {{}, write_.batch_id, record.header.line},
               event.arrival,
               standing_};
      ++counts[Fate::quarantined];
      return reject_(record, Fate::quarantined, reasons);
    }
  }
  ++counts[*event.outcome.fate];
  counts.repaired += record.header.repaired ? 1 : 0;
  counts.deleted += event.outcome.deletes ? 1 : 0;
  note_contest(event);
  if (event.outcome.writes && event.is_row() && event.outcome.fate != Fate::duplicate) measure_change(event);
  if (event.outcome.fate == Fate::conflict) reject_(record, Fate::conflict, fold_.differences(state_, event));
  fold_.apply(state_, event);
}

void BlockMerger::pass(const std::optional<StoredRow>& before, bool is_alone) {
  gate_.pass(state_.key, before, state_.row, events_, is_alone);
  const bool may_give_up =
      before && (fold_.may_have_lost_its_lead(*before, state_.row) ||
                 (write_.policy.is_shared && fold_.keeps_offers && write_.policy.version &&
                  std::ranges::any_of(events_, [](const Event& event) { return event.outcome.deletes; })));
  // A deletion ends all that is earlier than the row, and only a version lets a later one lose to that.
  const bool ends_all =
      events_.back().kind == Event::Kind::deletion && write_.policy.is_shared && !write_.policy.version;
  if (may_give_up && !ends_all) (given_up_ ? *given_up_ : given_up_.emplace(gate_.log)).add(state_.key);
  events_.clear();
  state_.offers.clear();
}

void BlockMerger::merge(std::span<const Record> records) {
  if (records.empty()) return;
  rules_.examine(records_ = records);
  keys_.clear();
  for (const Record& record : records)
    if (record.header.alone || keys_.empty() || keys_.back() != record.key()) keys_.push_back(record.key());
  look_up();
  std::size_t index = 0;
  for (const auto [key, found] : std::views::zip(keys_, found_)) {
    state_.key = key;
    state_.row = found.stored;
    state_.deletion = found.deletion;
    const bool is_alone = records[index].header.alone;
    do {
      step(records[index], index);
      ++index;
    } while (index < records.size() && !is_alone && records[index].key() == key);
    pass(found.stored, is_alone);
  }
  merged_.counts.received += std::ssize(records);
  gate_.write_block();
}

void BlockMerger::pass_over(const Record& record) {
  const Event event{Event::Kind::rejected,
                    &write_,
                    {{}, write_.batch_id, record.header.line},
                    batch_.arrival_of(record.header.line),
                    standing_};
  gate_.pass(record.key(), {}, {}, {&event, 1});
}

void BlockMerger::remove(std::span<const std::string_view> keys) {
  keys_.assign(keys.begin(), keys.end());
  look_up();
  for (const auto [key, found] : std::views::zip(keys_, found_)) {
    state_.key = key;
    state_.row = found.stored;
    Event& event = events_.emplace_back(Event::Kind::absence, &write_, StoredRow{{}, write_.batch_id, 0},
                                        batch_.entry.arrival);
    event.outcome = fold_.decide(state_, event);
    merged_.counts.deleted += event.outcome.deletes ? 1 : 0;
    fold_.apply(state_, event);
    pass(found.stored, false);
  }
  gate_.write_block();
}

void BlockMerger::finish() {
  const auto has_files_before = [&](std::int64_t id) {
    return ledger::has_other_files(gate_.transaction, batch_.entry, id);
  };
  if (!given_up_ || !(write_.policy.is_shared || has_files_before(std::numeric_limits<std::int64_t>::max())))
    return;
  // Under `conflict`, other files can only have had equal rows.
  const bool has_a_gap = !write_.policy.is_shared && fold_.policy.on_change == OnChange::update &&
                         has_files_before(table_.entry.offers_from.value_or(0));
  const auto restore = [&](Past& past) {
    const std::optional<StoredRow> heir = fold_.run(past).row;
    merged_.unrestored += !heir && has_a_gap ? 1 : 0;
    if (!heir || heir->batch == write_.batch_id || !rules_.admits(past.first.key, heir->packed)) return;
    merged_.counts.deleted -= past.now ? 0 : 1;
    gate_.pass(past.first.key, past.now, heir);
    // The next one may want the same unique value.
    if (rules_.needs_survey()) gate_.write_block();
  };
  ledger::PastReader(gate_.log, gate_.rows()).read(*given_up_, restore, [&] { gate_.write_block(); });
}

}  // namespace elek
