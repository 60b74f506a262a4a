#include "batch/undo/remerger.h"

#include <ranges>

namespace elek {

const Remerger::RowFate* Remerger::Outcome::fate_of(const StoredRow& place) const {
  const auto found = std::ranges::find_if(fates, [&](const RowFate& other) {
    return other.row.batch == place.batch && other.row.line == place.line;
  });
  return found != fates.end() ? &*found : nullptr;
}

Remerger::Remerger(Journal& journal, std::set<std::int64_t> left_out)
    : journal_(journal), left_out_(std::move(left_out)) {
  // Where late rows are refused, those verdicts stand, and no other row counts as late.
  if (const auto& window = journal.table.settings.subject.window; window && !window->quarantine_late)
    window_ = window;
  for (const Step& step : journal.steps)
    if (step.is_first) first_steps_.emplace(step.batch_id, &step);
  if (std::ranges::none_of(journal.steps,
                           [](const Step& step) { return step.layout->policy.replace == Replace::table; }))
    return;

  const ledger::Batch* newest = nullptr;
  const auto take = [&](const ledger::Batch* batch) {
    if (!left_out_.contains(batch->id) && (newest == nullptr || compare_arrival(*batch, *newest) > 0))
      newest = batch;
  };
  std::set<std::int64_t> completed_here;
  for (const Step& step : journal.steps)
    if (step.is_whole || step.is_first) completed_here.insert(step.batch_id);
  for (const ledger::Batch* batch : journal.batches.in_arrival_order())
    if (!batch->halted_at && !completed_here.contains(batch->id)) take(batch);
  for (const Step& step : journal.steps) {
    if (step.layout->policy.replace == Replace::table && newest != nullptr &&
        compare_arrival(*newest, *step.batch) > 0)
      outdated_.insert(&step);
    if (step.is_whole ||
        (step.is_first && step.batch->is_committed() && step.layout->policy.replace == Replace::none))
      take(step.batch);
  }
}

void Remerger::prepare(std::span<const Timeline> timelines) {
  std::vector<std::string_view> keys;
  for (const Timeline& timeline : timelines)
    if (std::ranges::any_of(timeline.events, &Step::is_retry, &Timeline::Event::step))
      keys.push_back(timeline.key);
  if (!keys.empty()) tombstones_.look_up(keys);
}

const Planner& Remerger::planner_for(const Step& step) {
  if (const auto known = planners_.find(&step); known != planners_.end()) return known->second;
  if (planners_.size() > 2000) planners_.clear();
  return planners_
      .try_emplace(&step,
                   Planner::Table{layout_, journal_.table.entry.columns, step.layout->policy,
                                  window_ ? &*window_ : nullptr},
                   Planner::Batch{.id = step.batch_id,
                                  .file_id = step.batch->file_id,
                                  .outdated = outdated_.contains(&step),
                                  .overwrite = step.overwrites,
                                  .arrival_of = [this](std::int64_t) { return arrival_; }})
      .first->second;
}

void Remerger::merge_row(const Step& step, const Timeline::Row& row, bool is_first, Outcome& outcome) {
  Counts& own = counts[step.batch_id];
  RowFate result{{row.record.row(), step.batch_id, row.record.header.line},
                 Fate::quarantined,
                 {},
                 arrival_ = step.batch->arrival + row.delay};
  if (const RowFate* earlier = step.is_retry || !step.is_first ? outcome.fate_of(result.row) : nullptr) {
    // Only a row that is in quarantine can come back from it.
    if (earlier->fate != Fate::conflict && earlier->fate != Fate::quarantined) return;
    --own[earlier->fate];
    outcome.fates.erase(outcome.fates.begin() + (earlier - outcome.fates.data()));
  }
  if (row.objected) {
    ++own[Fate::quarantined];
    return outcome.fates.push_back(result);
  }

  std::vector<RowPlace> tombstones;
  for (const RowPlace tombstone :
       step.is_retry ? tombstones_.of(row.record.key()) : std::span<const RowPlace>())
    if (const auto first = first_steps_.find(tombstone.batch);
        !left_out_.contains(tombstone.batch) && (first == first_steps_.end() || first->second < &step))
      tombstones.push_back(tombstone);
  origins_.clear();
  const auto note = [&](std::int64_t id) {
    const ledger::Batch& other = journal_.batches[id];
    origins_.emplace(id,
                     Planner::Origin{compare_arrival(*step.batch, other), other.generation, other.file_id});
  };
  if (outcome.row) note(outcome.row->batch);
  for (const RowPlace tombstone : tombstones) note(tombstone.batch);
  const Planner::Key key{1, outcome.row, tombstones};
  planner_for(step).plan({{&row.record, 1}, {&key, 1}, origins_, is_first}, plan_);

  plan_.counts.received = 0;
  own += plan_.counts;
  result.fate = plan_.fates[0];
  if (!plan_.rejections.empty()) result.reasons = std::move(plan_.rejections[0].reasons);
  if (!plan_.changes.empty())
    outcome.row =
        plan_.changes[0].op == Change::Op::remove ? std::nullopt : std::optional(plan_.changes[0].after);
  if (row.record.header.removal) result.row.packed = {};
  outcome.fates.push_back(std::move(result));
}

bool Remerger::beats(const StoredRow& row, const StoredRow& other, const MergePolicy& policy) {
  std::strong_ordering order = std::strong_ordering::equal;
  if (policy.version) {
    const std::size_t slot = layout_.slot_of(*policy.version);
    order = layout_.part(row.packed, slot) <=> layout_.part(other.packed, slot);
  }
  if (order == 0) order = compare_arrival(journal_.batches[row.batch], journal_.batches[other.batch]);
  if (order == 0) order = row.line <=> other.line;
  return policy.on_change == OnChange::update ? order > 0 : order < 0;
}

// A row that differs from the replaced one is a conflict under that policy, and waits in quarantine.
std::optional<StoredRow> Remerger::best_offer(const Offers& offers, const StoredRow& replaced,
                                              const MergePolicy& policy) {
  const std::size_t key_size = layout_.prefix(replaced.packed, layout_.key().size()).size();
  std::optional<StoredRow> best;
  for (const StoredRow& offer : std::views::values(offers))
    if ((policy.on_change == OnChange::update ||
         comparer_.has_same_values({offer.packed.substr(key_size), replaced.packed.substr(key_size)})) &&
        (!best || beats(offer, *best, policy)))
      best = offer;
  return best;
}

void Remerger::note_offers(const Timeline::Event& event, std::span<const RowFate> fates, Offers& offers) {
  const Step& step = *event.step;
  if (step.is_whole)
    std::erase_if(offers, [&](const auto& offer) {
      return offer.first == step.batch->file_id && offer.second.batch != step.batch_id;
    });
  for (const RowFate& each : fates) {
    if (each.row.batch != step.batch_id || each.fate == Fate::conflict || each.fate == Fate::quarantined)
      continue;
    const auto [offer, is_new] = offers.emplace(step.batch->file_id, each.row);
    if (!is_new && beats(each.row, offer->second, step.layout->policy)) offer->second = each.row;
  }
  // Its own step may be older than the journal.
  if (event.heir && !left_out_.contains(event.heir->batch) && !first_steps_.contains(event.heir->batch))
    offers.emplace(journal_.batches[event.heir->batch].file_id, *event.heir);
}

void Remerger::merge_event(const Timeline::Event& event, Offers& offers, Outcome& outcome) {
  const Step& step = *event.step;
  const MergePolicy& policy = step.layout->policy;
  const std::optional<StoredRow> before = outcome.row;
  for (const Timeline::Row& row : event.rows) merge_row(step, row, &row == event.rows.data(), outcome);
  const bool has_heirs = policy.replace == Replace::file && !layout_.keyless();
  if (has_heirs) note_offers(event, outcome.fates, offers);
  if (!before || !step.is_whole || outdated_.contains(&step)) return;
  if (policy.replace == Replace::file &&
      (!step.swept || journal_.batches[before->batch].file_id != step.batch->file_id))
    return;
  if (event.rows.empty() && !event.is_present) {
    outcome.row = has_heirs ? best_offer(offers, *before, policy) : std::nullopt;
    counts[step.batch_id].deleted += outcome.row ? 0 : 1;
  } else if (has_heirs && policy.version && outcome.row->packed != before->packed) {
    outcome.row = best_offer(offers, *before, policy);
  }
}

Remerger::Outcome Remerger::merge(const Timeline& timeline) {
  Outcome outcome{timeline.first};
  Offers offers;
  if (timeline.first && journal_.table.settings.merge.replace == Replace::file)
    offers[journal_.batches[timeline.first->batch].file_id] = *timeline.first;
  for (const Timeline::Event& event : timeline.events)
    if (!left_out_.contains(event.step->batch_id)) merge_event(event, offers, outcome);
  return outcome;
}

}  // namespace elek
